"""Clicks that have only a `query_id`, and came before their search."""

import msgspec
import polars as pl
import sqlalchemy as sa

from models.events import SCHEMA
from storage import bulk, state
from storage.schema import waiting

PAGE = 20_000
"""The most that `older_than` returns."""


def add(conn: sa.Connection, events: pl.DataFrame, uptime: float) -> None:
    if events.is_empty():
        return
    first = state.get(conn, "waiting", int)
    packed = pl.Series([msgspec.msgpack.encode(row) for row in events.iter_rows(named=True)])
    rows = events.select("query_id", number=first + pl.int_range(pl.len()), uptime=uptime, event=packed)
    bulk.upsert(conn, waiting, rows)
    state.put(conn, "waiting", first + events.height)


def count(conn: sa.Connection) -> int:
    return conn.scalar(sa.select(sa.func.count()).select_from(waiting)) or 0


def since(conn: sa.Connection) -> float | None:
    """The fold's uptime when the oldest began to wait."""
    oldest: float | None = conn.scalar(sa.select(sa.func.min(waiting.c.uptime)))
    return oldest


def for_searches(conn: sa.Connection, query_ids: pl.Series) -> pl.DataFrame:
    """Those that wait for one of these searches."""
    return _events(bulk.fetch(conn, waiting, query_ids.unique().to_frame("query_id")))


def older_than(conn: sa.Connection, uptime: float) -> pl.DataFrame:
    return _events(bulk.select(conn, waiting.select().where(waiting.c.uptime < uptime).limit(PAGE)))


def remove(conn: sa.Connection, events: pl.DataFrame) -> None:
    """Takes what `for_searches` or `older_than` returned."""
    if events.height:
        bulk.delete(conn, waiting, events["query_id", "number"])


def _events(rows: pl.DataFrame) -> pl.DataFrame:
    events = pl.DataFrame([msgspec.msgpack.decode(event) for event in rows["event"]], SCHEMA)
    return events.with_columns(rows["number"])
