"""The ids of recent events, for dropping repeats and for joining clicks to their searches.

Memory holds only fingerprints. A match is confirmed against the stored text, so a collision can never drop an event.
"""

from collections import deque
from typing import NamedTuple

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.fingerprints import fingerprints
from models.id_index import IdIndex, Prints
from storage import bulk
from storage.schema import id_windows

ENTRY = pl.Schema({"key": pl.String(), "query": pl.String(), "user": pl.String(), "ts": pl.Float64()})

_CACHED_ENTRIES = 500_000


class Page(NamedTuple):
    """One batch's entries, in the order of their keys' fingerprints."""

    prints: Prints
    entries: pl.DataFrame

    @classmethod
    def of(cls, entries: pl.DataFrame) -> "Page":
        prints = fingerprints(entries["key"])
        order = np.argsort(prints)
        return cls(prints[order], entries[order])

    def matching(self, prints: Prints) -> pl.DataFrame:
        starts, ends = np.searchsorted(self.prints, prints), np.searchsorted(self.prints, prints, side="right")
        lengths = ends - starts
        places: Prints = np.repeat(ends - lengths.cumsum(), lengths) + np.arange(lengths.sum())
        return self.entries[places]


class _Held(NamedTuple):
    batch: int
    uptime: float
    length: int


class IdWindow:
    """For the fold alone. It changes with the transaction, so after a rollback it must be loaded anew."""

    def __init__(self, conn: sa.Connection, seconds: float, most_ids: int) -> None:
        self._seconds, self._most_ids = seconds, most_ids
        self._index = IdIndex()
        self._held: deque[_Held] = deque()
        self._length = 0
        self._pages: dict[int, Page] = {}
        self._cached = 0
        stored = sa.select(id_windows.c.batch, id_windows.c.uptime, id_windows.c.hashes).order_by("batch").limit(200)
        while rows := conn.execute(stored.where(id_windows.c.batch > self._last_batch())).all():
            for batch, uptime, hashes in rows:
                self._hold(batch, uptime, np.frombuffer(hashes, "<i8"))

    def look_up(self, conn: sa.Connection, keys: pl.Series) -> pl.DataFrame:
        """For each key, its entries in the latest batch that had any."""
        prints = fingerprints(keys)
        batches = self._index.find(prints)
        if not (batches >= 0).any():
            return pl.DataFrame(schema=ENTRY)
        hits = pl.DataFrame({"batch": batches, "print": prints}).filter(batches >= 0).unique()
        found = [
            self._page(conn, batch).matching(part["print"].to_numpy()) for (batch,), part in hits.group_by("batch")
        ]
        return pl.concat(found).join(keys.filter(batches >= 0).to_frame("key"), on="key", how="semi")

    def add(self, conn: sa.Connection, page: Page, uptime: float) -> None:
        """Stores a batch's entries, and drops the batches that have left the window."""
        if not len(page.prints):
            return
        batch = self._last_batch() + 1
        hashes, entries = page.prints.astype("<i8").tobytes(), bulk.pack(page.entries)
        conn.execute(id_windows.insert(), {"batch": batch, "uptime": uptime, "hashes": hashes, "entries": entries})
        self._hold(batch, uptime, page.prints)
        oldest = self._held[0]
        while self._held[0].uptime < uptime - self._seconds or self._length - self._held[0].length >= self._most_ids:
            self._length -= self._held.popleft().length
        if self._held[0] != oldest:
            conn.execute(id_windows.delete().where(id_windows.c.batch < self._held[0].batch))
            self._index.expire(self._held[0].batch)

    def _last_batch(self) -> int:
        return self._held[-1].batch if self._held else 0

    def _hold(self, batch: int, uptime: float, prints: Prints) -> None:
        self._index.add(batch, prints)
        self._held.append(_Held(batch, uptime, len(prints)))
        self._length += len(prints)

    def _page(self, conn: sa.Connection, batch: int) -> Page:
        """From a cache in which the page used longest ago comes first."""
        page = self._pages.pop(batch, None)
        if page is None:
            stored = sa.select(id_windows.c.hashes, id_windows.c.entries).where(id_windows.c.batch == batch)
            hashes, entries = conn.execute(stored).one()
            page = Page(np.frombuffer(hashes, "<i8"), bulk.unpack(entries))
            self._cached += len(page.prints)
        self._pages[batch] = page
        while self._cached > _CACHED_ENTRIES:
            self._cached -= len(self._pages.pop(next(iter(self._pages))).prints)
        return page
