"""The few statements that SQLite and PostgreSQL spell differently."""

from typing import TYPE_CHECKING

import sqlalchemy as sa

if TYPE_CHECKING:
    from sqlalchemy.dialects import postgresql, sqlite


def is_sqlite(conn: sa.Connection) -> bool:
    return conn.dialect.name == "sqlite"


def insert(conn: sa.Connection, table: sa.Table) -> "sqlite.Insert | postgresql.Insert":
    """An INSERT that has `on_conflict_do_update` and `on_conflict_do_nothing`."""
    if is_sqlite(conn):
        from sqlalchemy.dialects import sqlite

        return sqlite.insert(table)
    from sqlalchemy.dialects import postgresql

    return postgresql.insert(table)


def now(conn: sa.Connection) -> sa.ColumnElement[float]:
    """The database's clock in epoch seconds: the one clock that all workers share."""
    sql = "((julianday('now') - 2440587.5) * 86400)" if is_sqlite(conn) else "date_part('epoch', clock_timestamp())"
    return sa.literal_column(sql, sa.Double)


def size_in_bytes(conn: sa.Connection) -> int:
    pages = "page_count * page_size FROM pragma_page_count(), pragma_page_size()"
    return int(conn.scalar(sa.text(f"SELECT {pages if is_sqlite(conn) else 'pg_database_size(current_database())'}")))
