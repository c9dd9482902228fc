"""Hands a Faust agent whole fetches, from the offsets in SQL. All reaching into Faust and aiokafka is here.

Stock Faust makes several asyncio tasks for each record, and starts from the offsets of the Kafka group. Here its
consumer passes on one made-up record for each fetch, whose value is the list of `Batch`es.
"""

import asyncio
import logging
import time
from collections.abc import Mapping
from itertools import count
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition, errors
from faust.transport.drivers import aiokafka as driver

from storage.database import DatabaseAwayError
from storage.offsets import Partition
from streams.ingest.ledger import Batch, Ledger
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.options import Topic

log = logging.getLogger(__name__)

# A batch has a fixed cost in every stage, so fetches are spaced out, and the more so the more work there is.
_LINGER, _LONGEST_LINGER = 0.08, 0.5
_BUSY_BYTES_A_SECOND = 1_000_000  # about 8,000 events
_WAIT_QUIET_MS, _WAIT_IDLE_MS, _WAIT_BUSY_MS, _WAIT_BEHIND_MS = 1_000, 250, 50, 10
_QUIET_AFTER = 10.0
_CHECK_EVERY = 10.0
_CONSUMER_OPTIONS = {
    "isolation_level": "read_committed",
    "enable_auto_commit": False,
    "auto_offset_reset": "none",
    "max_partition_fetch_bytes": 1 << 20,  # compressed, and so several times as much in memory
    "fetch_max_bytes": 8 << 20,
    "fetch_max_wait_ms": _WAIT_IDLE_MS,
    "consumer_timeout_ms": 1_000,
    "session_timeout_ms": 6_000,
    "heartbeat_interval_ms": 2_000,
    "rebalance_timeout_ms": 30_000,
    "max_poll_interval_ms": 2**31 - 1,  # waiting for the database is no reason to leave the group
    "metadata_max_age_ms": 10_000,  # how soon added partitions are seen
}


class Feed:
    """Fetches for the agent. Its coroutines run on Faust's consumer thread."""

    def __init__(self, ledger: Ledger, cluster: Cluster) -> None:
        self._ledger, self._cluster = ledger, cluster
        self._assignment: frozenset[TopicPartition] | None = None
        self._next: dict[TopicPartition, int] = {}
        self._copied: Mapping[TopicPartition, int] = {}
        self._checked = self._fetched = self._next_fetch = 0.0
        self._idle, self._busy_at = True, time.monotonic()

    def connect(self) -> None:
        self.consumer = AIOKafkaConsumer(
            bootstrap_servers=self._cluster.broker.split(","),
            client_id=self._ledger.client_id,
            group_id=self._cluster.group,
            **_CONSUMER_OPTIONS,
            **self._cluster.security.client_options(),
        )

    def rewind(self) -> None:
        """The next fetch starts from the stored offsets. Any thread may call this."""
        self._assignment = None

    async def fetch(self, timeout: float) -> list[Batch]:
        await asyncio.sleep(self._next_fetch - time.monotonic())
        try:
            assignment = await self._position()
            self._hold_back(assignment)
            fetched = await self.consumer.getmany(timeout_ms=int(timeout * 1000))
            if self.consumer.assignment() is not assignment:
                return []  # a rebalance has moved the positions
            ends = {partition: await self.consumer.position(partition) for partition in assignment}
        except (errors.OffsetOutOfRangeError, errors.NoOffsetForPartitionError, errors.IllegalStateError):
            self.rewind()
            return []
        except (DatabaseAwayError, BrokerAwayError) as error:
            log.warning("Ingest waits. %s", error)
            self._next_fetch = time.monotonic() + 1
            return []
        starts, self._next = self._next, ends
        batches = [
            Batch(tuple(at), starts[at], end, fetched.get(at, ())) for at, end in ends.items() if end != starts[at]
        ]
        self._idle = not batches
        self._space_out(sum(map(_size, fetched.values())))
        return batches

    async def copy_offsets(self) -> None:
        """Tells the Kafka group what has reached the graph, for outside tools and for `replay`."""
        self.consumer._coordinator.check_errors()  # Faust never does, and would stay unassigned for ever
        if self._copied == self._next:
            return
        positions = await asyncio.to_thread(self._ledger.positions)
        folded = {at: positions[at].folded for at in self.consumer.assignment() if at in positions}
        if folded and folded != self._copied:
            try:
                await asyncio.wait_for(self.consumer.commit(folded), 5)
                self._copied = folded
            except (errors.KafkaError, TimeoutError) as error:
                log.debug("The group's offsets were not copied: %r", error)

    def _space_out(self, size: int) -> None:
        last, self._fetched = self._fetched, time.monotonic()
        reading = self._next.keys() - self.consumer.paused()
        behind = any((self.consumer.last_stable_offset(at) or 0) > self._next[at] for at in reading)
        # A broker gets one request at a time, so a long wait on its idle partitions would hold up a busy one.
        self._busy_at = self._busy_at if self._idle else self._fetched
        idle_wait = _WAIT_QUIET_MS if self._fetched > self._busy_at + _QUIET_AFTER else _WAIT_IDLE_MS
        wait = _WAIT_BEHIND_MS if behind else idle_wait if self._idle else _WAIT_BUSY_MS
        self.consumer._fetcher._fetch_max_wait_ms = wait
        if not self._idle and not behind:
            load = size / max(self._fetched - last, _LINGER) / _BUSY_BYTES_A_SECOND
            self._next_fetch = self._fetched + max(_LINGER, _LONGEST_LINGER * min(load, 1))

    async def _position(self) -> frozenset[TopicPartition]:
        """Seeks after a rebalance or a rewind, and when idle, in case Faust has dropped the last fetch."""
        assignment: frozenset[TopicPartition] = self.consumer.assignment()  # a new object after every rebalance
        stale = assignment is not self._assignment
        if stale or time.monotonic() > self._checked + _CHECK_EVERY:
            partitions: list[Partition] = [(at.topic, at.partition) for at in assignment]
            starts = await asyncio.to_thread(self._ledger.locate, partitions) if partitions else {}
            self._checked = time.monotonic()
            if stale or (self._idle and starts != self._next):
                self._next = {at: starts[at] for at in assignment}
                for at, offset in self._next.items():
                    self.consumer.seek(at, offset)
                self._assignment, self._copied = assignment, {}
        return assignment

    def _hold_back(self, assignment: frozenset[TopicPartition]) -> None:
        """A full inbox pauses the events. The catalogue flows on, so that an ad can still be paused."""
        events = [at for at in assignment if self._ledger.topics[at.topic] in (Topic.QUERIES, Topic.CLICKS)]
        if self._ledger.is_full:
            self.consumer.pause(*events)
        elif self.consumer.paused():
            self.consumer.resume(*events)


def _size(records: list[Any]) -> int:
    """An estimate of the records' bytes, from the first."""
    return len(records) * max(records[0].serialized_value_size, 0) if records else 0


class _Batches(faust.Schema):  # type: ignore[type-arg]
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


def batch_topic(app: faust.App, feed: Feed, names: list[str]) -> faust.TopicT:
    """Makes the app consume through `feed`. An agent of the returned topic receives lists of `Batch`es."""
    numbers = count(1)

    class Thread(driver.AIOKafkaConsumerThread):
        logger = driver.logger

        def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
            feed.connect()
            return feed.consumer

        async def _fetch_records(
            self, consumer: Any, active_partitions: Any, timeout: Any = 1, max_records: Any = None
        ) -> Any:
            batches = await feed.fetch(timeout)
            if not batches:
                return {}
            at = TopicPartition(*batches[0].partition)
            return {at: [ConsumerRecord(*at, next(numbers), 0, 0, None, batches, 0, 0, 0, ())]}

    class Consumer(driver.Consumer):
        logger = driver.logger

        def _new_consumer_thread(self) -> Thread:
            return Thread(self, loop=self.loop, beacon=self.beacon)

        async def seek_to_committed(self) -> Any:
            feed.rewind()
            return {}

        def on_buffer_full(self, tp: Any) -> None:
            """The agent's full queue is back-pressure enough. Faust's own sleeps for a second."""

    app.transport = type("Transport", (driver.Transport,), {"Consumer": Consumer})(app.conf.broker, app, loop=app.loop)
    return app.topic(*names, schema=_Batches(key_serializer="raw", value_serializer="raw"), acks=False)


async def copy_offsets(app: faust.App, feed: Feed) -> None:
    await app.consumer._thread.call_thread(feed.copy_offsets)  # type: ignore[attr-defined]
