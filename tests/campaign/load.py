"""Simulated traffic, sent all the while, and told to the oracle as the broker acknowledges it."""

import random
import threading
from queue import SimpleQueue

import polars as pl
from kafka import KafkaProducer

from streams.kafka.producers import abandon
from streams.simulator import Simulator, Sizes, to_json
from tests.campaign.oracle import Oracle

_PAUSE = 0.2
_LEAST_SEARCHES = 20
_ROUNDS_TO_QUOTA = 15
_POISON = (
    b'{"query": "cut o',
    b'{"query": "caf\xe9", "ad": "a"}',
    b'{"query": "a\\u0000b", "ad": "a"}',
    b'{"query": "\\ud800", "ad": "a"}',
    b'{"query": ["a"], "ad": {}}',
    b'{"query": "a", "ad": "a", "count": 1e400}',
    b'{"query": "a", "ad": "a", "ts": "yesterday\\u0000"}',
    b'{"query": "%s", "ad": "a"}' % ("\ufdfa" * 400).encode(),  # short, until it is normalised
    b'{"query": "%s", "ad": "a"}' % (b"long " * 100_000),
    b"[" * 50_000,
    b"\x00\x00\x00\x01\x02avro",
    b"null",
)


class Load:
    """Half the events have no id, so that nothing but the offsets can keep them from counting twice."""

    def __init__(self, broker, prefix, seed):
        self.oracle = Oracle()
        self.quota = 0
        """How many events should have been sent. Below it the load is heavy, and above it a trickle."""
        self.ends = {}
        """For each partition, the offset after the last record that was acknowledged."""
        self._prefix, self._random = prefix, random.Random(seed)
        self._simulator = Simulator(seed, Sizes(markets=5, queries=1_000, users=500), novelty=0.005)
        self._producer = KafkaProducer(
            bootstrap_servers=broker,
            enable_idempotence=True,
            delivery_timeout_ms=900_000,
            max_block_ms=900_000,
            metadata_max_age_ms=2_000,
            reconnect_backoff_max_ms=500,
        )
        self._poisonings = SimpleQueue()
        self._ending = threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._finished = False

    def start(self):
        self._thread.start()

    def poison(self):
        self._poisonings.put(True)

    def finish(self):
        """Returns once the quota has been acknowledged."""
        self._ending.set()
        self._thread.join()
        assert self._finished, "the load failed, so the oracle cannot be trusted"

    def close(self):
        self.quota = 0
        self._ending.set()
        abandon(self._producer)

    def _run(self):
        while not self._ending.wait(_PAUSE):
            self._send(max(_LEAST_SEARCHES, (self.quota - self.oracle.events) // _ROUNDS_TO_QUOTA))
        while self.oracle.events < self.quota or not self._poisonings.empty():
            self._send(max(_LEAST_SEARCHES, min(20_000, (self.quota - self.oracle.events) // 2)))
        self._finished = True

    def _send(self, searches):
        poisoned = not self._poisonings.empty() and self._poisonings.get()
        deliveries = []
        for topic, lines in self._lines(searches).items():
            for bad in _POISON if poisoned else ():
                lines.insert(self._random.randrange(len(lines) + 1), bad)
            while lines:
                size = self._random.choice((1, 10, 100, 400))
                record, lines = lines[:size], lines[size:]
                deliveries.append((record, self._producer.send(self._prefix + topic, b"\n".join(record))))
        for record, delivery in deliveries:
            place = delivery.get()
            for number, line in enumerate(record, 1):
                if poisoned and line in _POISON:
                    self.oracle.refused.add((place.topic, place.partition, place.offset, number))
                else:
                    self.oracle.count(line)
            self.ends = self.ends | {(place.topic, place.partition): place.offset + 1}

    def _lines(self, searches):
        """Some events come twice under one id, and some clicks name their search in place of their query."""
        events = self._simulator.events(searches).with_columns(
            id=pl.when(pl.col("id").str.contains("[02468]$")).then("id"),
            query=pl.when(~pl.col("query_id").str.ends_with("4").fill_null(False)).then("query"),
        )
        events = pl.concat([events, events.filter(pl.col("id").str.ends_with("00"))])
        lines, is_click = to_json(events).cast(pl.Binary), events["ad"].is_not_null()
        return {"queries": lines.filter(~is_click).to_list(), "clicks": lines.filter(is_click).to_list()}
