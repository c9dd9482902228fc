"""A bounded history: every sample of the last quarter of an hour, and one a minute for a day."""

from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from storage.dialects import insert
from storage.vitals.schema import samples

DETAILED_SECONDS = 900
KEPT_SECONDS = 86_400


class Mark(NamedTuple):
    """Where one stage stood. `done` never falls."""

    done: int
    waiting: int


class Sample(msgspec.Struct, frozen=True):
    time: float
    marks: dict[str, Mark] = {}
    """By stage."""
    figures: dict[str, float | None] = {}
    """What the dashboard draws, by name."""


_decode = msgspec.msgpack.Decoder(Sample).decode


def add(conn: sa.Connection, sample: Sample) -> None:
    row = insert(conn, samples).values(second=int(sample.time), sample=msgspec.msgpack.encode(sample))
    conn.execute(row.on_conflict_do_nothing())


def thin(conn: sa.Connection, now: float) -> None:
    firsts = sa.select(sa.func.min(samples.c.second)).group_by(samples.c.second // 60)
    spare = (samples.c.second < now - DETAILED_SECONDS) & samples.c.second.not_in(firsts)
    conn.execute(samples.delete().where(spare | (samples.c.second < now - KEPT_SECONDS)))


def since(conn: sa.Connection, moment: float) -> list[Sample]:
    """From the last one before `moment` on, the oldest first."""
    before = conn.scalar(sa.select(sa.func.max(samples.c.second)).where(samples.c.second < int(moment)))
    rows = sa.select(samples.c.sample).where(samples.c.second >= (before or 0)).order_by(samples.c.second)
    return [_decode(data) for data in conn.scalars(rows)]
