"""Simulated traffic for the throughput benchmarks, and a producer quick enough not to be what they measure."""

import polars as pl
from confluent_kafka import Producer

from streams.simulator import Simulator, Sizes, to_json

CLICK_SHARE = 0.1


def long_tail(seed=1):
    """Every event has `id`, `user` and `ts`. Two million of them make over a million edges."""
    sizes = Sizes(markets=200, queries=200_000, users=100_000)
    return Simulator(seed, sizes, click_rate=CLICK_SHARE / (1 - CLICK_SHARE), novelty=0.15)


class Sender:
    def __init__(self, broker, prefix):
        self._prefix = prefix
        self._producer = Producer(
            {"bootstrap.servers": broker, "compression.type": "lz4", "linger.ms": 20, "queue.buffering.max.messages": 0}
        )

    def send(self, events, per_record=1):
        """Returns once the broker has them."""
        for topic, chosen in (("queries", pl.col("ad").is_null()), ("clicks", pl.col("ad").is_not_null())):
            lines = to_json(events.filter(chosen).with_columns(query_id=None)).cast(pl.Binary).to_list()
            if per_record > 1:
                lines = [b"\n".join(lines[at : at + per_record]) for at in range(0, len(lines), per_record)]
            name, produce = self._prefix + topic, self._producer.produce
            for line in lines:
                produce(name, line)
        assert self._producer.flush(120) == 0
