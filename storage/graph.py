"""The co-occurrence graph: queries, word pairs and query-to-ad clicks. Only the fold changes its counts."""

import time
from collections.abc import Iterable

import msgspec
import polars as pl
import sqlalchemy as sa

from storage import bulk, pairs, schema, state


class Totals(msgspec.Struct, frozen=True):
    searches: int = 0
    clicks: int = 0
    queries: int = 0
    repeats: int = 0
    """Events dropped because their id, or their row of a file, had been counted."""
    first_time: float | None = None
    clock: float | None = None
    """The latest event time. Undated events leave it alone."""
    last_search: float | None = None
    """When a live search last arrived; likewise a live click, and anything sent as backfill."""
    last_click: float | None = None
    last_backfill: float | None = None
    uptime: float = 0.0
    """How long folds have been running. The windows run on this, so that an outage closes none."""


def totals(conn: sa.Connection) -> Totals:
    return state.get(conn, "graph", Totals)


def today() -> int:
    """What a query's `seen` becomes when it changes."""
    return int(time.time() // 86_400)


def queries(conn: sa.Connection, texts: pl.Series) -> pl.DataFrame:
    """A row for each of these distinct queries, in their order; null but for `query` where the graph lacks one."""
    keys = texts.to_frame("query")
    return keys.join(bulk.fetch(conn, schema.queries, keys), on="query", how="left", maintain_order="left")


def add(conn: sa.Connection, changed: pl.DataFrame, together: Iterable[pl.DataFrame], clicks: pl.DataFrame) -> None:
    """Stores what `models.graph` worked out."""
    absent = changed["seen"].is_null()
    changed = changed.with_columns(seen=today())
    # A column without a value was null before as well.
    filled = [name for name in schema.queries.c.keys() if changed[name].null_count() < changed.height]  # noqa: SIM118
    bulk.upsert(conn, schema.queries, changed.select(filled), absent=absent)
    for part in together:
        pairs.add(conn, part)
    bulk.upsert(conn, schema.clicks, clicks, {"clicks": bulk.ADD, "unranked": bulk.ADD})
    bulk.upsert(conn, schema.clicked_ads, clicks["ad"].unique().to_frame())


def save_totals(conn: sa.Connection, value: Totals) -> None:
    state.put(conn, "graph", value)
