"""The fold's numbered batches: the learners' change feed and their fresh window. It is bounded in bytes."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import msgspec
import polars as pl
import sqlalchemy as sa

from storage import bulk, leases, state
from storage.dialects import insert
from storage.frames import pack_events, unpack_events
from storage.schema import cursors, journal


class Extent(msgspec.Struct, frozen=True):
    """The journal holds the batches `first` to `last`. The counts run from its beginning, trimmed batches included."""

    first: int = 1
    last: int = 0
    events: int = 0
    bytes: int = 0
    trimmed_bytes: int = 0


class Backlog(NamedTuple):
    """What a learner has not learnt yet. `since` is when the oldest of it arrived."""

    events: int
    since: float | None


@dataclass(frozen=True)
class Batches:
    """Consecutive batches, read as one. Each frame is unpacked when first used."""

    first: int
    last: int
    arrived: float
    """When the oldest of their events reached Kafka or `learn`."""
    _events: Sequence[bytes]
    _queries: Sequence[bytes]

    @cached_property
    def events(self) -> pl.DataFrame:
        """In the schema of `models.events`, each once and with its query, without `id`, `query_id` and `row`."""
        return unpack_events(self._events)

    @cached_property
    def queries(self) -> pl.DataFrame:
        """The row of each changed query as it stood after `last`, with the `new_searches` and `new_clicks` in it."""
        rows = pl.concat(map(bulk.unpack, self._queries))
        if len(self._queries) == 1:
            return rows
        added = pl.col("new_searches", "new_clicks")
        return rows.with_columns(added.sum().over("query")).unique("query", keep="last", maintain_order=True)


class JournalGapError(Exception):
    """The batches after the cursor have been trimmed: the learner must rebuild from the graph."""


def extent(conn: sa.Connection) -> Extent:
    return state.get(conn, "journal", Extent)


def read(conn: sa.Connection, after: int, events: int = 100_000) -> Batches | None:
    """The batches that follow batch `after`, until they hold about `events` events. None if there are none yet."""
    held = extent(conn)
    if after >= held.last:
        return None
    if after + 1 < held.first:
        raise JournalGapError(f"the journal starts at batch {held.first}, and {after + 1} is wanted")
    starts = sa.select(journal.c.batch, journal.c.events_before).where(journal.c.batch > after)
    rows = conn.execute(starts.order_by(journal.c.batch).limit(500)).all()
    last = max(row.batch for row in rows if row.events_before - rows[0].events_before < max(events, 1))
    found = conn.execute(journal.select().where(journal.c.batch.between(after + 1, last)).order_by("batch")).all()
    arrived = min(row.arrived for row in found)
    return Batches(after + 1, last, arrived, [row.events for row in found], [row.queries for row in found])


def cursor(conn: sa.Connection, learner: str) -> int:
    """The last batch that the learner has stored, or 0. A learner goes by the name of its lease."""
    return conn.scalar(sa.select(cursors.c.batch).where(cursors.c.learner == learner)) or 0


def follow(conn: sa.Connection, learner: str) -> None:
    """From now on, while the learner holds its lease, the journal keeps what it has not stored."""
    conn.execute(insert(conn, cursors).values(learner=learner, batch=0).on_conflict_do_nothing())


def advance(conn: sa.Connection, learner: str, batch: int) -> None:
    """Call it in the transaction that stores what was learnt from the batches up to `batch`."""
    upsert = insert(conn, cursors).values(learner=learner, batch=batch)
    conn.execute(upsert.on_conflict_do_update(index_elements=["learner"], set_={"batch": batch}))


def backlogs(conn: sa.Connection) -> dict[str, Backlog]:
    total, found = extent(conn).events, {}
    for learner, batch in conn.execute(cursors.select()).all():
        pending = sa.select(journal.c.events_before, journal.c.arrived).where(journal.c.batch > batch)
        before, since = conn.execute(pending.order_by(journal.c.batch).limit(1)).first() or (total, None)
        found[learner] = Backlog(total - before, since)
    return found


class Entry(NamedTuple):
    """A batch, packed before the transaction that appends it."""

    length: int
    events: bytes
    queries: bytes

    @classmethod
    def of(cls, events: pl.DataFrame, queries: pl.DataFrame) -> "Entry":
        return cls(events.height, pack_events(events.drop("id", "query_id", "row", "origin")), bulk.pack(queries))


def append(conn: sa.Connection, entry: Entry, arrived: float) -> None:
    held = extent(conn)
    place = {"batch": held.last + 1, "events_before": held.events, "bytes_before": held.bytes}
    contents = {"arrived": arrived, "events": entry.events, "queries": entry.queries}
    conn.execute(journal.insert(), place | contents)
    size = len(entry.events) + len(entry.queries)
    grown = {"last": held.last + 1, "events": held.events + entry.length, "bytes": held.bytes + size}
    state.put(conn, "journal", msgspec.structs.replace(held, **grown))


def is_over(conn: sa.Connection, most_bytes: int) -> bool:
    held = extent(conn)
    return held.bytes - held.trimmed_bytes > most_bytes


def trim(conn: sa.Connection, most_bytes: int) -> bool:
    """Drops the oldest batches, but none that a live learner still needs. Says whether the journal now fits."""
    held, live = extent(conn), leases.holders(conn)
    needed = min(
        (row.batch + 1 for row in conn.execute(cursors.select()) if row.learner in live), default=held.last + 1
    )
    goal = held.bytes - int(0.95 * most_bytes)
    stays = sa.select(journal.c.batch, journal.c.bytes_before).where(
        (journal.c.bytes_before >= goal) | (journal.c.batch >= needed)
    )
    first, trimmed = conn.execute(stays.order_by(journal.c.batch).limit(1)).first() or (held.last + 1, held.bytes)
    conn.execute(journal.delete().where(journal.c.batch < first))
    state.put(conn, "journal", msgspec.structs.replace(held, first=first, trimmed_bytes=trimmed))
    return held.bytes - trimmed <= most_bytes
