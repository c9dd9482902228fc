"""Merging the news of word pairs on a thread beside the fold's, which gives PostgreSQL work for a second core."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor

from storage import pairs
from storage.database import Database, DatabaseAwayError

log = logging.getLogger(__name__)

_EVERY = 2.0


class Merging:
    def __init__(self, db: Database) -> None:
        self._db, self._thread = db, ThreadPoolExecutor(1)
        self._running: Future[None] | None = None
        self._merged = time.monotonic()

    def step(self, *, added: bool) -> None:
        """Sees to it that too much news is merged, and otherwise a part now and then. It does not wait."""
        if self._running and self._running.done():
            self._wait()
        if not self._running and (added or self._is_time()):
            self._running = self._thread.submit(self._merge)

    def finish(self) -> None:
        self._wait()
        while pairs.merge_part(self._db):
            pass

    def _wait(self) -> None:
        running, self._running = self._running, None
        if running:
            try:
                running.result()
            except DatabaseAwayError as error:
                log.warning("Word pairs wait to be merged. %s", error)

    def _is_time(self) -> bool:
        return time.monotonic() > self._merged + _EVERY

    def _merge(self) -> None:
        if self._is_time():
            self._merged = time.monotonic()
            pairs.merge_part(self._db)
        while pairs.merge_part(self._db, leaving=pairs.MOST_NEWS):
            self._merged = time.monotonic()
