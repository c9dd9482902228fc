"""What the database holds, in figures that are quick to read at any size."""

from datetime import UTC, datetime

import msgspec
import sqlalchemy as sa

from models.keywords.profile import Report
from storage import dead_letters, graph, inbox, journal, offsets, schema, waiting
from storage.ads import reports
from storage.dialects import size_in_bytes
from storage.keywords import terms


class Sizes(msgspec.Struct):
    queries: int
    clicked_ads: int
    catalogue: int
    unlisted_ads: int
    """Clicked ads that the catalogue lacks. Once it lists an active ad, they need `partial_catalogue` to rank."""
    seeds: int
    inbox_events: int
    waiting_for_search: int
    journal_bytes: int
    database_bytes: int


class Models(msgspec.Struct):
    ads: reports.AdsReport
    keywords: Report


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
    live_since: datetime | None
    """`run --since`: live events before it are passed over."""
    sizes: Sizes
    models: Models


def read_status(conn: sa.Connection) -> Status:
    totals, extent = graph.totals(conn), journal.extent(conn)
    listed = schema.catalogue.c.ad == schema.clicked_ads.c.ad
    return Status(
        searches=totals.searches,
        clicks=totals.clicks,
        dead_letters=sum(dead_letters.totals(conn).values()),
        repeats=totals.repeats,
        lost=sum(position.lost for position in offsets.positions(conn).values()),
        first_event=_moment(totals.first_time),
        last_event=_moment(totals.clock),
        live_since=_moment(offsets.live_since(conn) or None),
        sizes=Sizes(
            queries=totals.queries,
            clicked_ads=_count(conn, schema.clicked_ads),
            catalogue=_count(conn, schema.catalogue),
            unlisted_ads=_count(conn, schema.clicked_ads, ~sa.exists().where(listed)),
            seeds=_count(conn, schema.seeds),
            inbox_events=inbox.load(conn).events,
            waiting_for_search=waiting.count(conn),
            journal_bytes=extent.bytes - extent.trimmed_bytes,
            database_bytes=size_in_bytes(conn),
        ),
        models=Models(reports.read(conn), terms.report(conn)),
    )


def _count(conn: sa.Connection, table: sa.Table, *conditions: sa.ColumnElement[bool]) -> int:
    return conn.scalar(sa.select(sa.func.count()).select_from(table).where(*conditions)) or 0


def _moment(seconds: float | None) -> datetime | None:
    return None if seconds is None else datetime.fromtimestamp(int(seconds), UTC)
