"""The rows of counts behind a bounded cache. The learner's changes wait here until it commits them."""

import logging
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

from storage.ads import rows
from storage.database import PATIENCE, Connection, Database, DatabaseAwayError

log = logging.getLogger(__name__)

_BYTES_PER_KEY = 150


class CachedShelf:
    """Rows that are used move to the young generation. When that fills half the budget, the old one is dropped.

    Unless it is `strict`, it answers from what it holds while the database is away or hangs. `fetch` and `refresh` may
    run on different threads.
    """

    def __init__(self, db: Database, most_bytes: int, *, strict: bool) -> None:
        self._db, self._most_bytes, self._strict = db, most_bytes, strict
        self._young: dict[int, bytes] = {}
        self._old: dict[int, bytes] = {}
        self._outdated: dict[int, bytes] = {}
        self._unsaved: dict[int, bytes] = {}
        self._bytes = 0
        self._revision = -1
        self._written = 0
        self._lock = threading.Lock()
        self._readers = ThreadPoolExecutor(4)  # starts no thread until it is used
        self.away = False

    def fetch(self, keys: Sequence[int]) -> list[bytes]:
        with self._lock:
            found = list(map(self._young.get, keys))
            if None in found:
                missing = self._fetch_missing([key for key, row in zip(keys, found, strict=True) if row is None])
                return [missing[key] if row is None else row for key, row in zip(keys, found, strict=True)]
            return found  # type: ignore[return-value]

    def put(self, new: Mapping[int, bytes]) -> None:
        self._unsaved.update(new)
        self._keep(new)

    def save(self, conn: Connection, most_rows: int) -> None:
        """If the transaction then fails, this shelf must be thrown away."""
        if not self._unsaved:
            return
        self._revision = rows.store(conn, self._unsaved)
        self._written = self._written or self._revision * 7919  # a restart goes on somewhere else
        evicted, self._written = rows.excess(conn, most_rows, len(self._unsaved), self._written)
        self._unsaved = {}
        if evicted:
            self._keep(gone := dict.fromkeys(evicted, b""))
            self._revision = rows.store(conn, gone)

    def refresh(self, conn: Connection) -> None:
        """Sets aside the rows that have changed."""
        latest = rows.revision(conn)
        if latest != self._revision:
            keys = rows.changed(conn, self._revision, latest) if self._revision >= 0 else None
            with self._lock:
                for key in list(self._old) if keys is None else self._old.keys() & keys:
                    del self._old[key]
                for key in list(self._young) if keys is None else self._young.keys() & keys:
                    self._outdated[key] = self._young.pop(key)
            self._revision = latest
        self.away = False

    def clear(self) -> None:
        with self._lock:
            self._young, self._old, self._outdated, self._unsaved, self._bytes = {}, {}, {}, {}, 0

    def _fetch_missing(self, keys: list[int]) -> dict[int, bytes]:
        found = {key: row for key in keys if (row := self._unsaved.get(key, self._old.get(key))) is not None}
        unknown = list({key for key in keys if key not in found})
        if unknown and not self.away:
            found |= self._read(unknown) if self._strict else self._try_to_read(unknown)
        self._keep(found)
        return {key: self._outdated.get(key, b"") for key in unknown} | found if self.away else found

    def _read(self, keys: list[int]) -> dict[int, bytes]:
        with self._db.read() as conn:
            return dict.fromkeys(keys, b"") | rows.fetch(conn, keys)

    def _try_to_read(self, keys: list[int]) -> dict[int, bytes]:
        try:
            # A file has no server that could hang, and is spared the change of threads.
            return self._read(keys) if self._db.file else self._readers.submit(self._read, keys).result(PATIENCE)
        except TimeoutError:
            log.warning("Answering from memory. The database has not answered for %g seconds.", PATIENCE)
        except DatabaseAwayError:
            pass
        self.away = True
        return {}

    def _keep(self, new: Mapping[int, bytes]) -> None:
        if self._bytes > self._most_bytes // 2 and not self.away:
            self._old, self._young, self._outdated, self._bytes = self._young, {}, {}, 0
        for held in (self._young, self._outdated):
            replaced = held.keys() & new.keys()
            self._bytes -= sum(map(len, map(held.pop, replaced))) + _BYTES_PER_KEY * len(replaced)
        self._bytes += sum(map(len, new.values())) + _BYTES_PER_KEY * len(new)
        self._young.update(new)
