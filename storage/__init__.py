"""Everything that adtide keeps, in SQLite or PostgreSQL."""
