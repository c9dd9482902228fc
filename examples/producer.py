"""Sends searches and clicks to adtide, and notices every one that Kafka did not take. Needs only kafka-python.

Usage: python examples/producer.py HOST:PORT [PREFIX]
Start `adtide run` once beforehand, since it creates the topics.
"""

import json
import logging
import sys
import time
import uuid

from kafka import KafkaProducer
from kafka.errors import KafkaError

log = logging.getLogger("tracking")


class Tracker:
    def __init__(self, broker: str, prefix: str = "adtide.") -> None:
        self.prefix = prefix
        self.failures = 0
        self._producer = KafkaProducer(
            bootstrap_servers=broker,
            acks="all",
            linger_ms=20,
            compression_type="gzip",
            max_block_ms=2_000,  # the longest that a search may wait while Kafka is away
        )

    def search(self, query: str, user: str | None, shown: list[str]) -> str:
        """Returns the search's id, for its clicks."""
        return self._send("queries", query=query, user=user, shown=shown)

    def click(self, search_id: str, query: str, user: str | None, ad: str, position: int) -> None:
        self._send("clicks", query_id=search_id, query=query, user=user, ad=ad, position=position)

    def close(self) -> None:
        """Waits until each event is delivered or has failed."""
        self._producer.flush()
        self._producer.close()

    def _send(self, topic: str, **fields: object) -> str:
        event_id = uuid.uuid4().hex  # adtide counts an id once, so sending an event again is harmless
        value = json.dumps({"id": event_id, "ts": time.time(), **fields}).encode()
        try:
            # `send` only queues the event. Without the errback, a refusal by the broker would pass unseen.
            self._producer.send(self.prefix + topic, value).add_errback(self._failed, event_id)
        except KafkaError as error:
            self._failed(event_id, error)
        return event_id

    def _failed(self, event_id: str, error: Exception) -> None:
        self.failures += 1
        log.error("event %s was not delivered: %r", event_id, error)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    tracker = Tracker(*sys.argv[1:])
    search = tracker.search("Running Shoes", user="u1", shown=["a17", "a4"])
    tracker.click(search, "Running Shoes", user="u1", ad="a4", position=2)
    tracker.close()
    sys.exit(f"{tracker.failures} events were lost" if tracker.failures else 0)
