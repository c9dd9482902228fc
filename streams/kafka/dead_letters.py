"""Copying refused events from the database to the `dead-letters` topic, at least once."""

import logging
import time
from collections.abc import Iterable
from math import inf

from kafka import KafkaProducer
from kafka.errors import KafkaError, MessageSizeTooLargeError
from kafka.producer.future import FutureRecordMetadata

from models import limits
from storage import dead_letters
from storage.database import Database
from storage.dead_letters import DeadLetter
from streams.kafka.cluster import Cluster
from streams.kafka.producers import abandon
from streams.kafka.topics import DEAD_LETTER_BYTES, reaching
from streams.options import StreamOptions, Topic

log = logging.getLogger(__name__)

_PRUNE_AFTER = 30.0
_ALWAYS_FITS = 64 << 10


class DeadLetterOffice:
    def __init__(self, db: Database, cluster: Cluster, options: StreamOptions) -> None:
        self._db, self._cluster, self._keep = db, cluster, options.dead_letters
        self._producer: KafkaProducer | None = None
        self._prune_at = time.monotonic() + _PRUNE_AFTER  # the last worker may have ended before it pruned

    def send(self) -> bool:
        """Sends the oldest that wait, and says whether there were any."""
        if time.monotonic() >= self._prune_at:
            with self._db.write() as conn:
                dead_letters.prune(conn, self._keep)
            self._prune_at = inf
        with self._db.read() as conn:
            letters = dead_letters.unpublished(conn)
        if not letters:
            return False
        with reaching(self._cluster):
            try:
                self._deliver(letters.values())
            except KafkaError:
                self._close()  # some errors leave a producer failing for good
                raise
        log.warning("%d refused events went to %s.", len(letters), self._cluster.name(Topic.DEAD_LETTERS))
        with self._db.write() as conn:
            dead_letters.mark_published(conn, list(letters))
        self._prune_at = min(self._prune_at, time.monotonic() + _PRUNE_AFTER)
        return True

    def _deliver(self, letters: Iterable[DeadLetter]) -> None:
        deliveries = [(letter, self._post(letter, limits.RECORD_BYTES)) for letter in letters]
        for letter, delivery in deliveries:
            try:
                delivery.get(60)
            except MessageSizeTooLargeError:  # a topic that we did not make may take less than ours
                self._post(letter, _ALWAYS_FITS).get(60)

    def _close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            abandon(producer)

    def _post(self, letter: DeadLetter, most_bytes: int) -> FutureRecordMetadata:
        self._producer = self._producer or self._cluster.producer(max_request_size=DEAD_LETTER_BYTES, linger_ms=5)
        told = {
            "topic": letter.topic,
            "partition": letter.partition,
            "offset": letter.offset,
            "line": letter.line,
            "cause": f"{letter.cause}: {letter.detail}",
            "truncated": "true" if len(letter.value or b"") > most_bytes else None,
        }
        headers = [(name, str(value).encode()) for name, value in told.items() if value is not None]
        value, key = letter.value and letter.value[:most_bytes], letter.key and letter.key[:_ALWAYS_FITS]
        # Kafka's clients take no record that has neither key nor value.
        value = b"" if value is None and key is None else value
        return self._producer.send(self._cluster.name(Topic.DEAD_LETTERS), value, key, headers)
