"""Looking at Kafka and the database from outside the worker."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from kafka import KafkaAdminClient, KafkaConsumer, TopicPartition
from kafka.errors import KafkaError, OffsetOutOfRangeError

from models.errors import UserError
from storage.ads import reports
from storage.database import Database
from storage.keywords import terms
from storage.offsets import Partition
from storage.vitals import samples
from storage.vitals.progress import Progress, read_progress
from streams.duties import ADS, KEYWORDS
from streams.kafka.cluster import Cluster
from streams.kafka.topics import reaching, spans
from streams.lag.report import STALL_SECONDS
from streams.lag.trend import RATE_SECONDS
from streams.lag.verdict import ANSWER_TOPICS, LEARNER_PATIENCE, Observation
from streams.options import INPUTS
from streams.tenure import exists_here

_PEEK_SECONDS = 0.5


class Probe:
    """It keeps its connections between looks, and is for one thread at a time."""

    def __init__(self, cluster: Cluster, stall_seconds: float = STALL_SECONDS) -> None:
        self._cluster = cluster
        self._history_seconds = LEARNER_PATIENCE * stall_seconds + RATE_SECONDS
        self._admin: KafkaAdminClient | None = None
        self._consumer: KafkaConsumer | None = None

    def look(self, db: Database | None) -> Observation:
        """Kafka is asked first, so that a lag of 0 covers all that was produced before the call."""
        try:
            with reaching(self._cluster):
                self._admin = self._admin or self._cluster.admin(request_timeout_ms=5_000)
                names = {self._cluster.name(topic) for topic in INPUTS}
                ends = spans(self._admin, names)
                seen = Observation(time.time(), ends, Progress(), sorted(names - {name for name, _ in ends}))
                seen = self._with_progress(seen, db) if db else seen
                firsts = {at: max(seen.offset(at), span.start) for at, span in ends.items()}
                unread = {at: offset for at, offset in firsts.items() if offset < ends[at].end}
                return replace(seen, arrivals=self._timestamps(unread) if unread else {})
        except UserError:
            self.close()
            raise

    def close(self) -> None:
        for client in filter(None, (self._admin, self._consumer)):
            with suppress(KafkaError):
                client.close()
        self._admin = self._consumer = None

    def _with_progress(self, seen: Observation, db: Database) -> Observation:
        with db.read() as conn:
            progress = read_progress(conn, ANSWER_TOPICS)
            history = samples.since(conn, seen.time - self._history_seconds)
            trained = {ADS: reports.read(conn).trained, KEYWORDS: terms.report(conn).updated}
        progress.binding.check_prefix(self._cluster.prefix)
        present = [each.name for each in progress.heartbeats if exists_here(each.name, seen.time - each.age)]
        return replace(seen, progress=progress, history=history, trained=trained, present=present)

    def _timestamps(self, offsets: Mapping[Partition, int]) -> dict[Partition, float]:
        """Of the first record from each offset on. A partition that is slow to give one is left out."""
        consumer = self._consumer = self._consumer or self._cluster.consumer(
            auto_offset_reset="none", fetch_max_wait_ms=20, max_partition_fetch_bytes=1, check_crcs=False
        )
        found: dict[Partition, float] = {}
        deadline = time.monotonic() + _PEEK_SECONDS
        consumer.assign([TopicPartition(*at) for at in offsets])
        for at, offset in offsets.items():
            consumer.seek(TopicPartition(*at), offset)
        with suppress(OffsetOutOfRangeError):
            while len(found) < len(offsets) and time.monotonic() < deadline:
                for at, [record] in consumer.poll(50, max_records=1).items():
                    consumer.pause(at)
                    found[at.topic, at.partition] = record.timestamp / 1000
        consumer.unsubscribe()
        return {at: moment for at, moment in found.items() if 0 < moment <= time.time()}
