"""Decoded events that wait for the fold, a columnar row for each batch. Ingest and `learn` both write here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from storage.frames import pack_events
from storage.schema import inbox

_MOST_ROWS = 500


@dataclass(frozen=True)
class Parcel:
    """Packed events and where they came from. Those of `learn` have no topic."""

    events: bytes
    length: int
    arrived: float
    topic: str | None = None
    partition: int | None = None
    first_offset: int | None = None

    @classmethod
    def of(cls, events: pl.DataFrame, arrived: float) -> "Parcel":
        return cls(pack_events(events), events.height, arrived)


class Load(NamedTuple):
    events: int
    bytes: int
    since: float | None


def put(conn: sa.Connection, parcels: Sequence[Parcel]) -> None:
    if rows := [vars(parcel) | {"bytes": len(parcel.events)} for parcel in parcels if parcel.length]:
        conn.execute(inbox.insert(), rows)


def oldest(conn: sa.Connection, events: int) -> dict[int, Parcel]:
    """The oldest parcels by id, until they hold about this many events."""
    ids, held = [], 0
    for row in conn.execute(sa.select(inbox.c.id, inbox.c.length).order_by(inbox.c.id).limit(_MOST_ROWS)).all():
        if held < events:
            ids.append(row.id)
            held += row.length
    if not ids:
        return {}
    rows = sa.select(inbox.c.id, *(inbox.c[name] for name in Parcel.__dataclass_fields__)).where(inbox.c.id.in_(ids))
    return {number: Parcel(*parcel) for number, *parcel in conn.execute(rows.order_by(inbox.c.id))}


def remove(conn: sa.Connection, ids: Sequence[int]) -> None:
    if ids:
        conn.execute(inbox.delete().where(inbox.c.id.in_(ids)))


def load(conn: sa.Connection) -> Load:
    sums = sa.func.sum(inbox.c.length), sa.func.sum(inbox.c.bytes), sa.func.min(inbox.c.arrived)
    events, size, since = conn.execute(sa.select(*sums)).one()
    return Load(events or 0, size or 0, since)


def holds_files(conn: sa.Connection) -> bool:
    """Whether any parcel of `learn` waits."""
    return conn.scalar(sa.select(inbox.c.id).where(inbox.c.topic.is_(None)).limit(1)) is not None
