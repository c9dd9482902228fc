"""The Faust app: an agent that ingests, and the tasks and timers that trigger all other work."""

import asyncio
import logging
import time
from collections.abc import AsyncIterable, Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial

import faust

from storage.database import Database, DatabaseAwayError
from streams.duties import FOLD, LEARNERS
from streams.ingest.batches import Feed, batch_topic, copy_offsets
from streams.ingest.ledger import Batch, Ledger
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.kafka.dead_letters import DeadLetterOffice
from streams.options import StreamOptions, Topic
from streams.worker.child import Outcome
from streams.worker.driver import Driver

log = logging.getLogger(__name__)

_QUIET_AFTER = 10.0
_QUIET_TIMER, _QUIET_LETTERS = 1.5, 5.0


class WorkerApp:
    def __init__(
        self, db: Database, cluster: Cluster, options: StreamOptions, drivers: Sequence[Driver], datadir: str
    ) -> None:
        self._drivers = {driver.job.name: driver for driver in drivers}
        self._busy_at = time.monotonic()
        ingests = FOLD in self._drivers
        self.faust = faust.App(
            cluster.group,
            broker=[f"kafka://{address}" for address in cluster.broker.split(",")],
            datadir=datadir,
            web_enabled=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            stream_wait_empty=False,
            stream_buffer_maxsize=2,  # fetches, not records
            stream_recovery_delay=0,
            broker_commit_interval=3600,  # nothing is acknowledged: `copy_offsets` commits
        )
        self.faust.producer_only = not ingests
        self.faust.boot_strategy = self.faust.BootStrategy(self.faust, enable_kafka_producer=False, enable_web=False)
        if ingests:
            self._add_ingest(Ledger(db, cluster, options), cluster)
            self._add_dead_letters(DeadLetterOffice(db, cluster, options))
        for name, driver in self._drivers.items():
            self._task(partial(driver.drive, partial(self._wake, *(LEARNERS if name == FOLD else ())), self._slowed))

    async def run(self) -> None:
        """Returns only by raising what crashed the app."""
        await self.faust.start()
        await self.faust.wait(self.faust._crashed.wait())
        raise self.faust.crash_reason or RuntimeError("Faust stopped by itself")

    def _add_ingest(self, ledger: Ledger, cluster: Cluster) -> None:
        feed = Feed(ledger, cluster)

        async def store(batches: list[Batch]) -> None:
            while True:
                try:
                    if not await asyncio.to_thread(ledger.store, batches):
                        feed.rewind()
                    listed = any(ledger.topics[batch.partition[0]] in (Topic.ADS, Topic.SEEDS) for batch in batches)
                    return self._wake(FOLD, *(LEARNERS if listed else ()))
                except DatabaseAwayError as error:
                    log.warning("Ingest waits. %s", error)
                    await asyncio.sleep(1)

        @self.faust.agent(batch_topic(self.faust, feed, list(ledger.topics)))
        async def ingest(fetches: AsyncIterable[list[Batch]]) -> None:
            async for batches in fetches:
                await self._or_crash(store(batches))

        self._timer(0.25, partial(copy_offsets, self.faust, feed))

    def _add_dead_letters(self, office: DeadLetterOffice) -> None:
        async def send() -> None:
            # Left to the worker that holds the fold, so that several do not send the same letters.
            while self._drivers[FOLD].outcome is not Outcome.STANDBY and await asyncio.to_thread(office.send):
                pass

        self._timer(1, send, _QUIET_LETTERS)

    def _slowed(self, seconds: float, quiet: float = _QUIET_TIMER) -> float:
        """The worker that holds the fold hears of all events, so its timers can run slowly while there are none."""
        folds = FOLD in self._drivers and self._drivers[FOLD].outcome is not Outcome.STANDBY
        return quiet if folds and time.monotonic() > self._busy_at + _QUIET_AFTER else seconds

    def _wake(self, *names: str) -> None:
        self._busy_at = time.monotonic()
        for name in self._drivers.keys() & names:
            self._drivers[name].wake()

    def _timer(self, seconds: float, work: Callable[[], Awaitable[None]], quiet: float = _QUIET_TIMER) -> None:
        async def repeat() -> None:
            while True:
                with suppress(DatabaseAwayError, BrokerAwayError):  # the next round tries again
                    await work()
                await asyncio.sleep(self._slowed(seconds, quiet))

        self._task(repeat)

    def _task(self, work: Callable[[], Awaitable[None]]) -> None:
        async def task() -> None:
            await self._or_crash(work())

        self.faust.task(task, traced=False)

    async def _or_crash(self, work: Awaitable[None]) -> None:
        """Faust would log an agent's exception, acknowledge the event and carry on."""
        try:
            await work
        except Exception as error:
            if not self.faust.should_stop:  # else it has only outlived the consumer
                await self.faust.crash(error)
