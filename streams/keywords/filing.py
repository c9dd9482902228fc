"""Keeps the word-to-query index up with the journal.

Most new queries are too rare to be listed, yet each changes a page of the index for every word. So under heavy traffic
they wait in memory, to be filed together. The next learner goes back in the journal to where that began.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import polars as pl
from msgspec.structs import replace

from storage import journal
from storage.database import Connection, Database
from storage.keywords import index
from storage.leases import Lease

_FEW, _MOST_WAITING = 500, 200_000
_CHANGES_AT_ONCE = 40_000
_COPIED = pl.col("query", "words") + ""  # strings are views, which would keep all of their batch in memory


class Filing:
    def __init__(self, db: Database, lease: Lease, min_searches: int) -> None:
        self._db, self._lease, self._rare = db, lease, pl.col("tier") < index.tier_of(min_searches)
        self._waiting: pl.DataFrame | None = None
        with db.read() as conn:
            self.cursor, self._standing = journal.cursor(conn, lease.name), index.standing(conn)
        if (unfiled := self._standing.unfiled_after) is not None:
            self._go_back(unfiled)

    @property
    def is_complete(self) -> bool:
        return self._waiting is None

    def follow(self, changed: pl.DataFrame, batch: int) -> pl.DataFrame:
        """Takes the `usable` rows up to `batch`, and returns those that are new or changed their tier."""
        moved, waiting, unfiled = index.moved(changed), self._waiting, self._standing.unfiled_after
        moves = index.from_anywhere(changed) if self.cursor < self._standing.ahead_until else index.from_before(moved)
        if waiting is None and moves.filter(self._rare).height > _FEW:
            waiting, unfiled = moves.clear(), self.cursor
        if waiting is not None:
            moves = index.after(waiting, moves)
            waiting = pl.concat(
                [waiting.join(moves, on="query", how="anti"), moves.filter(self._rare).with_columns(_COPIED)]
            )
            moves = moves.remove(self._rare)
        changes = index.changes(moves)
        with self._write(batch, unfiled_after=unfiled) as conn:
            index.apply(conn, changes)
        self._waiting = waiting
        if waiting is not None and waiting.height > _MOST_WAITING:
            self.complete()
        return moved

    def complete(self) -> None:
        if self._waiting is None:
            return
        for changes in index.changes(self._waiting).iter_slices(_CHANGES_AT_ONCE):
            with self._db.write(self._lease) as conn:
                index.apply(conn, changes)
        with self._write(self.cursor, unfiled_after=None):
            self._waiting = None

    def start_over(self) -> None:
        """Passes over what the journal holds. All of the graph must then be given to `rebuild`."""
        with self._write(self._last_batch(), unfiled_after=None) as conn:
            index.set_behind(conn, True)
        self._waiting = None

    def rebuild(self, rows: pl.DataFrame) -> None:
        """Takes `usable` rows of the graph."""
        changes = index.changes(index.from_anywhere(rows))
        with self._write(self.cursor, ahead_until=self._last_batch()) as conn:
            index.apply(conn, changes)

    def _go_back(self, batch: int) -> None:
        with self._write(batch, unfiled_after=None, ahead_until=max(self.cursor, self._standing.ahead_until)):
            self._waiting = None

    def _last_batch(self) -> int:
        with self._db.read() as conn:
            return journal.extent(conn).last

    @contextmanager
    def _write(self, cursor: int, **changed: int | None) -> Iterator[Connection]:
        """Also stores the cursor, and the `changed` fields of the index's `Standing`."""
        standing = replace(self._standing, **changed)
        with self._db.write(self._lease) as conn:
            yield conn
            journal.advance(conn, self._lease.name, cursor)
            index.set_standing(conn, standing)
        self.cursor, self._standing = cursor, standing
