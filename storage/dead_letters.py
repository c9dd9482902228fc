"""Refused events. They are stored with the offset that passes them, published from here, and then kept for a while."""

import time
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from storage import bulk, forgotten
from storage.schema import dead_letters, refusal_totals

_KEPT_BYTES = 256 << 20
_ERASED = {"key": None, "value": None}
_SIZE = sa.func.coalesce(sa.func.length(dead_letters.c.value), 0)


class DeadLetter(NamedTuple):
    """For a row of a file, `topic` is the file's name, and there is no partition or offset. Lines count from 1."""

    topic: str
    partition: int | None
    offset: int | None
    line: int
    key: bytes | None
    value: bytes | None
    cause: str = ""
    detail: str = ""


def add(conn: sa.Connection, letters: Sequence[DeadLetter]) -> None:
    if not letters:
        return
    fresh = {"refused": time.time(), "published": False, "resent": False}
    named = forgotten.named_in(conn, [_contents(letter.key, letter.value) for letter in letters])
    rows = [letter._asdict() | fresh | (_ERASED if erase else {}) for letter, erase in zip(letters, named, strict=True)]
    conn.execute(dead_letters.insert(), rows)
    counts = Counter((letter.topic, letter.partition or 0, str(letter.cause)) for letter in letters)
    added = pl.DataFrame([(*key, count) for key, count in counts.items()], refusal_totals.c.keys(), orient="row")
    bulk.upsert(conn, refusal_totals, added, {"count": bulk.ADD})


def erase_forgotten(conn: sa.Connection, rows: pl.DataFrame) -> None:
    """Empties those of the stored letters that name a forgotten user. Their place and cause stay."""
    named = forgotten.named_in(conn, [_contents(*row) for row in rows.select("key", "value").iter_rows()])
    conn.execute(dead_letters.update().where(dead_letters.c.id.in_(rows["id"].filter(named))).values(_ERASED))


def totals(conn: sa.Connection) -> dict[str, int]:
    """How many events were ever refused, by cause."""
    sums = sa.select(refusal_totals.c.cause, sa.func.sum(refusal_totals.c["count"])).group_by("cause")
    return {cause: int(count) for cause, count in conn.execute(sums)}


def unpublished(conn: sa.Connection, most: int = 5_000, most_bytes: int = 16 << 20) -> dict[int, DeadLetter]:
    """The oldest that are not on the topic yet, by id."""
    waiting = sa.select(dead_letters.c.id, _SIZE).filter_by(published=False).order_by("id").limit(most)
    ids, held = [], 0
    for number, size in conn.execute(waiting).all():
        if held < most_bytes:
            ids.append(number)
            held += size
    if not ids:
        return {}
    rows = sa.select(dead_letters.c.id, *(dead_letters.c[name] for name in DeadLetter._fields))
    found = conn.execute(rows.where(dead_letters.c.id.in_(ids)).order_by("id"))
    return {number: DeadLetter(*letter) for number, *letter in found}


def mark_published(conn: sa.Connection, ids: Sequence[int]) -> None:
    conn.execute(dead_letters.update().where(dead_letters.c.id.in_(ids)).values(published=True))


def prune(conn: sa.Connection, keep: int) -> None:
    """Of those that are on the topic, or still in their file, keeps the newest `keep`, or as many as fit 256 MB."""
    newest_first = dead_letters.c.id.desc()
    running = sa.select(
        dead_letters.c.id,
        sa.func.row_number().over(order_by=newest_first).label("place"),
        sa.func.sum(_SIZE).over(order_by=newest_first).label("bytes"),
    )
    is_elsewhere = dead_letters.c.published | dead_letters.c.offset.is_(None)
    kept = running.where(is_elsewhere).subquery()
    last = conn.scalar(sa.select(sa.func.max(kept.c.id)).where((kept.c.place > keep) | (kept.c.bytes > _KEPT_BYTES)))
    if last is not None:
        conn.execute(dead_letters.delete().where(is_elsewhere, dead_letters.c.id <= last))


def _contents(key: bytes | None, value: bytes | None) -> bytes:
    return b"\n".join((key or b"", value or b""))
