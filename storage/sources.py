"""The files that have been read. A file that grew has a row for each length that it was seen at, under one id."""

from typing import NamedTuple

import sqlalchemy as sa

from storage.dialects import insert
from storage.schema import sources


class Version(NamedTuple):
    id: str
    length: int
    sha256: str
    name: str


def versions(conn: sa.Connection) -> list[Version]:
    """Shortest first."""
    columns = (sources.c[name] for name in Version._fields)
    return [Version(*row) for row in conn.execute(sa.select(*columns).order_by(sources.c.length))]


def register(conn: sa.Connection, version: Version) -> None:
    """Content that is already registered takes the new id, but keeps the name that it first had."""
    statement = insert(conn, sources).values(version._asdict())
    conn.execute(statement.on_conflict_do_update(index_elements=["sha256"], set_={"id": version.id}))
