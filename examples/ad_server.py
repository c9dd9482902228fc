"""Picks ads from a local view of adtide's output topics. Needs only kafka-python.

Usage: python examples/ad_server.py HOST:PORT [PREFIX [HTTP_URL]]
Each line of input is a query, or a user, a tab and a query.
"""

import json
import os
import re
import sys
import unicodedata
from http.client import HTTPException
from threading import Event, Thread
from urllib.parse import urlencode
from urllib.request import Request, urlopen

from kafka import KafkaConsumer, TopicPartition

WHITE_SPACE = re.compile("[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")


def normalise(query: str) -> str:
    return WHITE_SPACE.sub(" ", unicodedata.normalize("NFKC", query).lower()).strip(" ")


class View:
    """The latest value of each key of a compacted topic. It is complete once built, and a thread keeps it fresh."""

    def __init__(self, broker: str, topic: str) -> None:
        self.values: dict[str, dict] = {}
        # No consumer group: every ad server needs every partition, from the beginning.
        self._consumer = KafkaConsumer(
            bootstrap_servers=broker,
            isolation_level="read_committed",
            auto_offset_reset="earliest",
            allow_auto_create_topics=False,
        )
        partitions = [TopicPartition(topic, number) for number in self._consumer.partitions_for_topic(topic) or ()]
        if not partitions:
            self._consumer.close()
            raise LookupError(f"There is no topic {topic}. `adtide run` creates it.")
        self._consumer.assign(partitions)
        ends = self._consumer.end_offsets(partitions)
        while any(self._consumer.position(partition) < end for partition, end in ends.items()):
            self._poll()
        self._closing = Event()
        self._thread = Thread(target=self._follow, daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing.set()
        self._thread.join()
        self._consumer.close()

    def _follow(self) -> None:
        while not self._closing.is_set():
            self._poll()

    def _poll(self) -> None:
        for records in self._consumer.poll(timeout_ms=100).values():
            for record in records:
                if record.value is None:  # a tombstone
                    self.values.pop(record.key.decode(), None)
                else:
                    self.values[record.key.decode()] = json.loads(record.value)


class AdServer:
    def __init__(self, broker: str, prefix: str = "adtide.", http: str | None = None, deadline: float = 0.05) -> None:
        self.personal = View(broker, prefix + "user-rankings")
        self.general = View(broker, prefix + "rankings")
        self._http = http
        self._deadline = deadline

    def ranking(self, query: str, user: str | None = None) -> dict | None:
        """The user's own ranking, then the query's, then one made on request, and last the one for any query."""
        query = normalise(query)
        return (
            (self.personal.values.get(f"{user}\t{query}") if user else None)
            or self.general.values.get(query)
            or self._ask(query, user)
            or self.general.values.get("DEFAULT")
        )

    def close(self) -> None:
        self.personal.close()
        self.general.close()

    def _ask(self, query: str, user: str | None) -> dict | None:
        if self._http is None:
            return None
        request = Request(f"{self._http}/v1/ads?{urlencode({'query': query, 'user': user or ''})}")
        if token := os.environ.get("ADTIDE_TOKEN"):
            request.add_header("Authorization", f"Bearer {token}")
        try:
            with urlopen(request, timeout=self._deadline) as response:
                return json.load(response)
        except (OSError, HTTPException):
            return None


if __name__ == "__main__":
    server = AdServer(*sys.argv[1:])
    for line in sys.stdin:
        user, _, query = line.rstrip("\n").rpartition("\t")
        ranking = server.ranking(query, user)
        print(json.dumps([ad["ad"] for ad in ranking["ads"]] if ranking else []), flush=True)
    server.close()
