"""What the database holds, in figures that are quick to read at any size."""

from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from storage import dead_letters, graph, inbox, journal, offsets, schema, waiting
from storage.dialects import size_in_bytes


class Sizes(msgspec.Struct):
    queries: int
    catalogue: int
    seeds: int
    inbox_events: int
    waiting_for_search: int
    journal_bytes: int
    database_bytes: int


class Status(msgspec.Struct):
    searches: int
    clicks: int
    dead_letters: int
    repeats: int
    """Events that came again, and counted once."""
    lost: int
    """Records that Kafka deleted before they were read."""
    first_event: datetime | None
    last_event: datetime | None
    sizes: Sizes
    models: dict[str, object]


def read_status(conn: sa.Connection) -> Status:
    totals, extent = graph.totals(conn), journal.extent(conn)
    return Status(
        searches=totals.searches,
        clicks=totals.clicks,
        dead_letters=sum(dead_letters.totals(conn).values()),
        repeats=totals.repeats,
        lost=sum(position.lost for position in offsets.positions(conn).values()),
        first_event=_moment(totals.first_time),
        last_event=_moment(totals.clock),
        sizes=Sizes(
            queries=totals.queries,
            catalogue=_count(conn, schema.catalogue),
            seeds=_count(conn, schema.seeds),
            inbox_events=inbox.load(conn).events,
            waiting_for_search=waiting.count(conn),
            journal_bytes=extent.bytes - extent.trimmed_bytes,
            database_bytes=size_in_bytes(conn),
        ),
        models={},
    )


def _count(conn: sa.Connection, table: sa.Table) -> int:
    return conn.scalar(sa.select(sa.func.count()).select_from(table)) or 0


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)
