"""Delivering events to the input topics, never far ahead of a running worker."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

import polars as pl
from kafka import TopicPartition
from kafka.errors import KafkaError

from models import limits
from models.errors import UserError
from models.events import totals
from storage import counted, offsets
from storage.database import Database
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.kafka.producers import abandon
from streams.kafka.topics import ensure_topics
from streams.options import INPUTS, StreamOptions, Topic
from streams.replay.records import pack
from streams.wire import BACKFILL_HEADER, SOURCE_HEADER

AHEAD = 200_000
"""The most events that replay puts between a live event and the graph."""

_TOPICS = (Topic.QUERIES, Topic.CLICKS)
_UNACKNOWLEDGED = 16
_POLL_SECONDS = 0.05
_POLLS_BEFORE_NOTICE = 300
_DELIVERY_MS = 60_000


class _Delivered(NamedTuple):
    partition: TopicPartition
    offset: int
    events: int


class Sender:
    """Made by `sending`."""

    def __init__(self, cluster: Cluster, admin: Any, producer: Any, *, backfill: bool, notify: Callable[[str], None]):
        self._cluster, self._admin, self._producer, self._notify = cluster, admin, producer, notify
        self._headers = [(BACKFILL_HEADER, b"1")] if backfill else []
        self._deployment = offsets.Binding(admin.describe_cluster()["cluster_id"], cluster.prefix)
        self._in_flight: deque[tuple[Any, int]] = deque()
        self._ahead: list[_Delivered] = []
        self.searches = self.clicks = 0
        """Sent so far."""

    def uncounted(self, database: Database, events: pl.DataFrame) -> pl.DataFrame:
        """Leaves out what is in the graph already, if this is the worker's database. Otherwise the fold drops it."""
        with database.read() as conn:
            if offsets.binding(conn) != self._deployment:
                return events
            return events.filter(counted.sift_events(conn, events).fresh)

    def send(self, events: pl.DataFrame) -> None:
        for record in pack(events):
            self._wait_for_worker()
            # The key keeps a file's events in order, and leaves the other partitions to live events.
            key = record.source.encode()
            headers = [(SOURCE_HEADER, key), *self._headers]
            delivery = self._producer.send(self._cluster.name(record.topic), record.value, key, headers)
            self._in_flight.append((delivery, record.events))
            self.await_deliveries(_UNACKNOWLEDGED)
        searches, clicks = totals(events)
        self.searches += searches
        self.clicks += clicks

    def await_deliveries(self, leaving: int = 0) -> None:
        """Raises if Kafka did not take a record."""
        while self._in_flight and (len(self._in_flight) > leaving or self._in_flight[0][0].is_done):
            delivery, events = self._in_flight.popleft()
            place = delivery.get(2 * _DELIVERY_MS / 1000)
            self._ahead.append(_Delivered(place.topic_partition, place.offset, events))

    def _wait_for_worker(self) -> None:
        polls = 0
        while sum(record.events for record in self._ahead) >= AHEAD:
            behind = self._not_in_graph()
            if len(behind) == len(self._ahead):
                time.sleep(_POLL_SECONDS)
                if (polls := polls + 1) == _POLLS_BEFORE_NOTICE:
                    self._notify("Waiting for the worker, so as not to hold up live events. `adtide lag` tells why.")
            self._ahead = behind

    def _not_in_graph(self) -> list[_Delivered]:
        """The records that a running worker has yet to fold, by its group's offsets. Without a worker, none."""
        group = self._cluster.group
        try:
            if not self._admin.describe_groups([group])[group]["members"]:
                return []
            done = {place: at.offset for place, at in self._admin.list_group_offsets(group)[group].items()}
        except KafkaError as error:
            if error.retriable:  # a new cluster has no coordinator yet
                return []
            raise
        return [record for record in self._ahead if record.offset >= done.get(record.partition, 0)]


@contextmanager
def sending(
    cluster: Cluster, options: StreamOptions, *, backfill: bool, notify: Callable[[str], None]
) -> Iterator[Sender]:
    """When the block ends without an error, Kafka has everything that was sent in it."""
    for topic in _TOPICS:
        if cluster.options(topic).fields or cluster.name(topic) != f"{cluster.prefix}{topic}":
            raise UserError(
                f"The {topic} topic, {cluster.name(topic)}, has your producers' name or fields, and replay would put "
                "adtide's own records in it. `adtide learn` adds history without Kafka, also while the worker runs."
            )
    ensure_topics(cluster, options, INPUTS)  # seeds and ads may be sent next, before any worker has run
    try:
        with closing(cluster.admin()) as admin:
            producer = cluster.producer(max_request_size=limits.RECORD_BYTES, delivery_timeout_ms=_DELIVERY_MS)
            try:
                sender = Sender(cluster, admin, producer, backfill=backfill, notify=notify)
                yield sender
                sender.await_deliveries()
            finally:
                abandon(producer)
    except KafkaError as error:
        raise BrokerAwayError(
            f"Kafka at {cluster.broker} failed: {error}. Run the same command again: nothing is counted twice."
        ) from error
