"""Alembic's entry point: migrates inside the transaction that it is handed."""

from alembic import context

from storage.migrations import VERSION_TABLE

context.configure(connection=context.config.attributes["connection"], version_table=VERSION_TABLE)
context.run_migrations()
