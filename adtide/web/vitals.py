"""One look at the whole system, shared by the metrics and the dashboard."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Generic, NamedTuple, TypeVar

from models.errors import UserError
from storage.database import Connection, Database
from storage.vitals.figures import Figures, read_figures
from streams.kafka.cluster import Cluster
from streams.lag.probe import Probe
from streams.lag.report import Lag
from streams.lag.verdict import ANSWER_TOPICS, judge

T = TypeVar("T")

_FRESH_SECONDS = 1.0
_PATIENCE = 4.0  # well inside the ten seconds that Prometheus gives a scrape


class Look(NamedTuple):
    """A part that cannot be read is None, and `errors` says why."""

    lag: Lag | None
    figures: Figures | None
    errors: list[str]


class Vitals:
    def __init__(self, db: Database, cluster: Cluster) -> None:
        probe, self._db = Probe(cluster), db
        self._lag = _Shared("Kafka or the database", lambda: judge(probe.look(db)))
        self._figures = _Shared("The database", lambda: self._read(lambda conn: read_figures(conn, ANSWER_TOPICS)))

    async def look(self) -> Look:
        lag, figures = await asyncio.gather(self._lag.get(), self._figures.get())
        errors = dict.fromkeys(str(part) for part in (lag, figures) if isinstance(part, UserError))
        return Look(lag if isinstance(lag, Lag) else None, figures if isinstance(figures, Figures) else None, [*errors])

    async def read(self, question: Callable[[Connection], T]) -> T:
        return await asyncio.to_thread(self._read, question)

    def _read(self, question: Callable[[Connection], T]) -> T:
        with self._db.read() as conn:
            return question(conn)


class _Shared(Generic[T]):
    """However many ask, the work runs at most once a second, and one that hangs is not started again."""

    def __init__(self, source: str, work: Callable[[], T]) -> None:
        self._source, self._work, self._thread = source, work, ThreadPoolExecutor(1)
        self._running: asyncio.Future[T | UserError] | None = None
        self._started = 0.0
        self._failure: UserError | None = None

    async def get(self) -> T | UserError:
        if self._running is None or (self._running.done() and time.monotonic() > self._started + _FRESH_SECONDS):
            self._running, self._started = asyncio.wrap_future(self._thread.submit(self._attempt)), time.monotonic()
        try:
            return await asyncio.wait_for(asyncio.shield(self._running), _PATIENCE)
        except TimeoutError:
            return self._failure or UserError(f"{self._source} has not answered for {_PATIENCE:g} seconds.")

    def _attempt(self) -> T | UserError:
        try:
            found, self._failure = self._work(), None
        except UserError as error:
            self._failure = error  # it may take longer to fail than anyone waits
            return error
        return found
