"""Getting rid of a producer without waiting for it."""

from contextlib import suppress

from kafka import KafkaProducer
from kafka.errors import KafkaError


def abandon(producer: KafkaProducer) -> None:
    """Drops what is unsent. With records pending, `close` alone raises, and leaves the producer's thread running."""
    producer._sender.force_close()
    with suppress(KafkaError):
        producer.close(timeout=1)
