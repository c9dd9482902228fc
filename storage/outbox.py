"""Which keys of the output topics must be sent, and which have been.

A key is marked before its answer is sent and cleared afterwards, so a crash in between only sends it again.
"""

import time
from collections.abc import Collection
from enum import IntEnum
from typing import NamedTuple

import msgspec
import polars as pl
import sqlalchemy as sa

from models.answers import fresh_version
from storage import bulk, state
from storage.dialects import insert
from storage.schema import due, published

_FIRST = (
    sa.select(due.c.urgency, due.c.since)
    .where(due.c.topic == sa.bindparam("topic"))
    .order_by("urgency", "since")
    .limit(1)
)


class Urgency(IntEnum):
    LIVE = 0
    """Live events or the catalogue changed the answer: it goes out at once."""
    HISTORY = 1
    """Backfill changed it: it waits until the backfill pauses, so that no interim answers flood the topic."""
    REFRESH = 2
    """A new model may have changed it: it goes out last, at a capped rate."""


class Waiting(NamedTuple):
    keys: int
    since: float


FRESHNESS_BOUNDS = (0.1, 0.25, 0.5, 1, 2, 5, 15, 60, 300, float("inf"))


class Sent(msgspec.Struct, frozen=True):
    """All that a topic was ever sent, and how many seconds its live answers took from their events' arrival."""

    answers: int = 0
    within: tuple[int, ...] = (0,) * len(FRESHNESS_BOUNDS)
    """How many took no more than each of `FRESHNESS_BOUNDS`."""
    seconds: float = 0.0


def mark(
    conn: sa.Connection,
    topic: str,
    keys: Collection[str] | pl.Series,
    urgency: Urgency = Urgency.LIVE,
    since: float | None = None,
) -> None:
    """Marks keys as due. `since` is when the events that changed them arrived; freshness is measured from it."""
    rows = pl.Series("key", keys if isinstance(keys, pl.Series) else list(keys), pl.String).unique().to_frame()
    rows = rows.with_columns(topic=pl.lit(str(topic)), urgency=int(urgency), since=since or time.time(), marks=1)
    # A key that was waiting for a refresh has been urgent only from now on.
    earliest = 'CASE WHEN excluded."urgency" < "due"."urgency" THEN {new} ELSE {old} END'
    bulk.upsert(conn, due, rows, {"urgency": bulk.LEAST, "since": earliest, "marks": bulk.ADD})


def mark_all(conn: sa.Connection, topic: str, urgency: Urgency = Urgency.REFRESH) -> None:
    """Marks every key that has an answer on the topic."""
    marks = sa.literal(int(urgency)), sa.literal(time.time()), sa.literal(1)
    rows = sa.select(published.c.topic, published.c.key, *marks).where(published.c.topic == str(topic))
    conn.execute(insert(conn, due).from_select(list(due.c), rows).on_conflict_do_nothing())


def next_due(conn: sa.Connection, topic: str, least: Urgency, limit: int) -> pl.DataFrame:
    """The marked keys that are at least this urgent, the most urgent and oldest first."""
    marked = due.select().where(due.c.topic == str(topic), due.c.urgency <= int(least))
    return bulk.select(conn, marked.order_by(due.c.urgency, due.c.since).limit(limit))


def first_due(conn: sa.Connection, topic: str) -> tuple[Urgency, float] | None:
    """The urgency of the key that is next, and since when it is due."""
    found = conn.execute(_FIRST, {"topic": str(topic)}).first()
    return found and (Urgency(found.urgency), found.since)


def oldest(conn: sa.Connection, topic: str, urgency: Urgency) -> float | None:
    """Since when a key of this urgency has been due."""
    since: float | None = conn.scalar(
        sa.select(sa.func.min(due.c.since)).filter_by(topic=str(topic), urgency=int(urgency))
    )
    return since


def set_queued(conn: sa.Connection, topic: str, keys: int) -> None:
    """How many keys a learner holds back, to mark them at its own pace. They count as waiting for a refresh."""
    state.put(conn, f"queued:{topic}", keys)


def take_version(conn: sa.Connection, topic: str) -> int:
    """A version above every earlier one on the topic. The clock keeps it rising after a restore."""
    version = max(state.get(conn, f"version:{topic}", int) + 1, fresh_version())
    state.put(conn, f"version:{topic}", version)
    return version


def pass_version(conn: sa.Connection, topic: str, version: int) -> None:
    """All later versions on the topic are above this one."""
    state.put(conn, f"version:{topic}", max(state.get(conn, f"version:{topic}", int), version))


def keys_from(conn: sa.Connection, topic: str, start: str) -> list[str]:
    """The keys that are published or due, and begin with `start`."""
    end = start[:-1] + chr(ord(start[-1]) + 1)
    found = (
        sa.select(t.c.key).where(t.c.topic == str(topic), t.c.key >= start, t.c.key < end) for t in (due, published)
    )
    return list(conn.scalars(sa.union(*found)))


def unmark(conn: sa.Connection, topic: str, keys: Collection[str]) -> None:
    """Only for keys that cannot have reached the topic."""
    bulk.delete(conn, due, pl.DataFrame({"topic": str(topic), "key": pl.Series(list(keys), dtype=pl.String)}))


def clear(conn: sa.Connection, topic: str, sent: pl.DataFrame) -> None:
    """Clears rows of `next_due`, with a column `withdrawn` added, unless they have been marked again since."""
    bulk.delete(conn, due, sent.select("topic", "key", "marks"))
    bulk.delete(conn, published, sent.filter("withdrawn").select("topic", "key"))
    bulk.upsert(conn, published, sent.remove(pl.col("withdrawn")).select("topic", "key"))
    delays, old = time.time() - sent.filter(urgency=int(Urgency.LIVE))["since"], sent_to(conn, topic)
    within = tuple(
        count + int((delays <= bound).sum()) for count, bound in zip(old.within, FRESHNESS_BOUNDS, strict=True)
    )
    state.put(conn, f"sent:{topic}", Sent(old.answers + sent.height, within, old.seconds + float(delays.sum())))


def sent_to(conn: sa.Connection, topic: str) -> Sent:
    return state.get(conn, f"sent:{topic}", Sent)


def waiting(conn: sa.Connection, topic: str) -> dict[Urgency, Waiting]:
    counts = sa.select(due.c.urgency, sa.func.count(), sa.func.min(due.c.since)).where(due.c.topic == str(topic))
    found = {Urgency(urgency): Waiting(*rest) for urgency, *rest in conn.execute(counts.group_by(due.c.urgency))}
    if queued := state.get(conn, f"queued:{topic}", int):
        keys, since = found.get(Urgency.REFRESH, (0, time.time()))
        found[Urgency.REFRESH] = Waiting(keys + queued, since)
    return found
