"""The rows of counts in SQL, and the log of changed keys that keeps other processes' caches right."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.ads.rows import KIND_MASK, Kind
from storage import bulk
from storage.ads.schema import changes, rows
from storage.database import Database
from storage.schema import clicks

PARTS = 128
"""Of a full table, one part is deleted well inside the time that a statement may take."""

_CHANGES_KEPT = 300
_MOST_KEYS_LOGGED = 50_000
_ROWS_AT_ONCE = 20_000
_ROWS_PER_SLICE = 2_048
_EVICTABLE = (Kind.QUERY, Kind.WORD, Kind.PAIR, Kind.HISTORY)

_LATEST = sa.select(sa.func.max(changes.c.revision))


def revision(conn: sa.Connection) -> int:
    return conn.scalar(_LATEST) or 0


def fetch(conn: sa.Connection, keys: Sequence[int]) -> dict[int, bytes]:
    return dict(bulk.fetch(conn, rows, _keys(keys), ["key", "data"]).iter_rows())


def changed(conn: sa.Connection, after: int, latest: int) -> list[int] | None:
    """The keys that changed after a revision. None if any may have."""
    logged = conn.scalars(sa.select(changes.c["keys"]).where(changes.c.revision > after)).all()
    if len(logged) != latest - after or None in logged:
        return None
    keys: list[int] = np.unique(np.frombuffer(b"".join(logged), np.int64)).tolist()
    return keys


def store(conn: sa.Connection, new: Mapping[int, bytes]) -> int:
    """An empty row is deleted. Returns the new revision."""
    number = _log(conn, new)
    items = iter(new.items())
    while part := list(islice(items, _ROWS_AT_ONCE)):
        frame = pl.DataFrame(dict(zip(("key", "data"), map(list, zip(*part, strict=True)), strict=True)))
        empty = pl.col("data") == b""
        bulk.upsert(conn, rows, frame.remove(empty).with_columns(revision=number))
        bulk.delete(conn, rows, frame.filter(empty).select("key"))
    return number


def excess(conn: sa.Connection, most: int, written: int, turn: int) -> tuple[list[int], int]:
    """The keys to evict, and the next turn.

    Keys are hashes, so each slice of their range holds its share of the rows. The slices are visited in turn, as fast
    as rows are `written`, and each gives up its oldest: no index on age has to be kept.
    """
    slices = -(-most // _ROWS_PER_SLICE)
    keys: list[int] = []
    first, last = (4 * count // _ROWS_PER_SLICE for count in (turn, turn + written))
    for number in range(first, min(max(last, first + (slices == 1)), first + slices)):
        held = sa.select(rows.c.key).where(_in_slice(number % slices, slices), _is(_EVICTABLE))
        keys += conn.scalars(held.order_by(rows.c.revision.desc()).offset(most // slices))
    return keys, turn + written


def clear_clicks(conn: sa.Connection, part: int) -> None:
    """Deletes one of the `PARTS` of the tallies of clicks, so that they can be rebuilt from the graph."""
    conn.execute(rows.delete().where(_in_slice(part, PARTS), _is((Kind.QUERY, Kind.WORD, Kind.PAIR, Kind.POPULAR))))
    _log(conn, None)


def graph_clicks(db: Database) -> Iterator[pl.DataFrame]:
    """The graph's `query`, `ad` and `clicks` in parts that are not empty, less what was learnt for keywords only."""
    for part in bulk.scan(db, clicks, rows=_ROWS_AT_ONCE):
        if len(ranked := part.with_columns(pl.col("clicks") - pl.col("unranked")).filter(pl.col("clicks") > 0)):
            yield ranked


def _in_slice(number: int, slices: int) -> sa.ColumnElement[bool]:
    low, high = (2**64 * (number + end) // slices - 2**63 for end in (0, 1))
    return rows.c.key.between(low, high - 1)


def _is(kinds: Collection[Kind]) -> sa.ColumnElement[bool]:
    return rows.c.key.bitwise_and(KIND_MASK).in_([int(kind) for kind in kinds])


def _log(conn: sa.Connection, keys: Collection[int] | None) -> int:
    number = revision(conn) + 1
    listed = None if keys is None or len(keys) > _MOST_KEYS_LOGGED else np.fromiter(keys, np.int64).tobytes()
    conn.execute(changes.insert(), {"revision": number, "keys": listed})
    conn.execute(changes.delete().where(changes.c.revision <= number - _CHANGES_KEPT))
    return number


def _keys(keys: Sequence[int]) -> pl.DataFrame:
    return pl.DataFrame({"key": keys}, {"key": pl.Int64})
