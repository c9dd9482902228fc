"""Looking into the kept dead letters, and marking those that have been sent again."""

from collections.abc import Collection
from datetime import UTC, datetime
from typing import NamedTuple

import msgspec
import sqlalchemy as sa

from storage.dead_letters import DeadLetter, totals
from storage.schema import dead_letters

_SAMPLE_BYTES = 2_000
_AT_ONCE, _BYTES_AT_ONCE = 2_000, 16 << 20
_PENDING = ~dead_letters.c.resent


class Example(msgspec.Struct):
    refused: datetime
    topic: str
    partition: int | None
    offset: int | None
    line: int
    detail: str
    value: str
    """Its first 2,000 bytes; those that are not UTF-8 are escaped."""


class Group(msgspec.Struct):
    cause: str
    total: int
    """All that were ever refused."""
    kept: int
    """Those still in the database that have not been sent again."""
    samples: list[Example]
    """The newest first."""


class Kept(NamedTuple):
    id: int
    refused: float
    letter: DeadLetter


def groups(conn: sa.Connection, samples: int, cause: str | None = None) -> list[Group]:
    """The commonest cause first."""
    counts = sa.select(dead_letters.c.cause, sa.func.count()).where(_PENDING).group_by("cause")
    kept = dict(conn.execute(counts).all())
    ever = sorted(totals(conn).items(), key=lambda item: -item[1])
    return [
        Group(name, total, kept.get(name, 0), _examples(conn, name, samples))
        for name, total in ever
        if cause in (None, name)
    ]


def pending(conn: sa.Connection, after: int, cause: str | None) -> list[Kept]:
    """The next that have not been sent again, past the id `after`."""
    wanted = [_PENDING, dead_letters.c.id > after, *([dead_letters.c.cause == cause] if cause else [])]
    sizes = sa.select(dead_letters.c.id, sa.func.length(dead_letters.c.value)).where(*wanted)
    last = held = 0
    for number, size in conn.execute(sizes.order_by("id").limit(_AT_ONCE)).all():
        if held < _BYTES_AT_ONCE:
            last, held = number, held + (size or 0)
    rows = sa.select(*dead_letters.c["id", "refused", *DeadLetter._fields]).where(*wanted, dead_letters.c.id <= last)
    return [Kept(number, refused, DeadLetter(*rest)) for number, refused, *rest in conn.execute(rows.order_by("id"))]


def mark_resent(conn: sa.Connection, ids: Collection[int]) -> bool:
    """False if someone else has marked one of them first. The transaction must then be rolled back."""
    marked = conn.execute(dead_letters.update().where(dead_letters.c.id.in_(ids), _PENDING).values(resent=True))
    return marked.rowcount == len(ids)


def _examples(conn: sa.Connection, cause: str, count: int) -> list[Example]:
    start = sa.func.substr(dead_letters.c.value, 1, _SAMPLE_BYTES, type_=sa.LargeBinary)
    columns = sa.select(*dead_letters.c["refused", "topic", "partition", "offset", "line", "detail"], start)
    newest = columns.where(dead_letters.c.cause == cause, _PENDING).order_by(dead_letters.c.id.desc()).limit(count)
    return [
        Example(datetime.fromtimestamp(int(row[0]), UTC), *row[1:6], (row[6] or b"").decode(errors="backslashreplace"))
        for row in conn.execute(newest)
    ]
