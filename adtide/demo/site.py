"""A simulated search site. It meets adtide as any site would: it writes the input topics and reads the outputs."""

import time
from collections.abc import Callable
from contextlib import closing
from typing import TypeVar

import msgspec
from kafka import TopicPartition

from adtide.demo.stage import Stage
from models.answers import Answer
from models.errors import UserError
from models.events import IS_CLICK
from streams.kafka.producers import abandon
from streams.options import Topic
from streams.simulator import Simulator, Sizes, to_json

A = TypeVar("A", bound=Answer)
T = TypeVar("T")

SEARCHES_A_SECOND = 1_000
DAYS_A_SECOND = 4
"""Event time starts a year ago and runs this fast until it meets the present, so that old clicks are seen to fade."""

_DAY = 86_400
_TICK_SECONDS = 0.2
_PATIENCE_SECONDS = 600
_OUTPUTS = (Topic.RANKINGS, Topic.KEYWORDS)


class Site:
    def __init__(self, stage: Stage) -> None:
        self.simulator = Simulator(
            seed=1,
            sizes=Sizes(markets=6, queries=2_000, users=500),
            shown=True,
            position_bias=0.5,
            start=time.time() - 365 * _DAY,
            rate=SEARCHES_A_SECOND / (DAYS_A_SECOND * _DAY),
        )
        self._stage = stage
        self._name = stage.cluster.name
        self._await_topics()
        self._producer = stage.cluster.producer(linger_ms=20)
        self._consumer = stage.cluster.consumer(auto_offset_reset="earliest", max_poll_records=10_000)
        self._consumer.assign(
            [
                TopicPartition(name, number)
                for name in map(self._name, _OUTPUTS)
                for number in self._consumer.partitions_for_topic(name)
            ]
        )
        self._published: dict[tuple[str, bytes], bytes | None] = {}

    def close(self) -> None:
        abandon(self._producer)
        self._consumer.close()

    def put(self, topic: Topic, key: str, value: msgspec.Struct) -> None:
        self._producer.send(self._name(topic), msgspec.json.encode(value), key.encode())

    def send(self, searches: int) -> None:
        """Sends that many searches, and their clicks."""
        self.simulator.now = min(self.simulator.now, time.time() - searches / self.simulator.rate)
        events = self.simulator.events(searches)
        for topic, rows in ((Topic.QUERIES, ~IS_CLICK), (Topic.CLICKS, IS_CLICK)):
            for event in to_json(events.filter(rows)):
                self._producer.send(self._name(topic), event.encode())

    def latest(self, topic: Topic, key: str, form: type[A]) -> A | None:
        value = self._published.get((self._name(topic), key.encode()))
        return msgspec.json.decode(value, type=form) if value else None

    def tick(self) -> None:
        """A moment of traffic, and whatever adtide publishes meanwhile."""
        began = time.monotonic()
        self.send(round(SEARCHES_A_SECOND * _TICK_SECONDS))
        self.listen(_TICK_SECONDS - (time.monotonic() - began))

    def listen(self, seconds: float = _TICK_SECONDS) -> None:
        self._stage.check()
        end = time.monotonic() + seconds
        while True:
            for records in self._consumer.poll(1000 * max(0.01, end - time.monotonic())).values():
                self._published |= {(record.topic, record.key): record.value for record in records}
            if time.monotonic() >= end:
                return

    def until(self, awaited: str, found: Callable[[], T | None], meanwhile: Callable[[], None] | None = None) -> T:
        """Keeps the traffic flowing until `found` gives something."""
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (result := found()):
            if time.monotonic() > deadline:
                raise UserError(f"The demo waited {_PATIENCE_SECONDS} s in vain for {awaited}.")
            (meanwhile or self.tick)()
        return result

    def _await_topics(self) -> None:
        def pause() -> None:
            self._stage.check()
            time.sleep(_TICK_SECONDS)

        with closing(self._stage.cluster.admin()) as admin:
            self.until("the topics", lambda: set(map(self._name, Topic)) <= set(admin.list_topics()), pause)
