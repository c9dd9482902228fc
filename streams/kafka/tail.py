"""Reading one of our topics from its beginning, as any consumer would."""

from collections.abc import Iterator
from contextlib import closing

from kafka import TopicPartition

from models.errors import UserError
from streams.ingest.records import Record
from streams.kafka.cluster import Cluster
from streams.kafka.topics import reaching
from streams.options import Topic


def read_topic(cluster: Cluster, topic: Topic, *, follow: bool = False) -> Iterator[Record]:
    """The committed records. Without `follow`, those that are there now."""
    return _read(cluster, topic, "read_committed", {}, follow=follow)


def read_surviving(cluster: Cluster, topic: Topic) -> Iterator[Record]:
    """The committed records, and then those that an open transaction hides, but for tombstones: it may yet abort."""
    positions: dict[TopicPartition, int] = {}
    yield from _read(cluster, topic, "read_committed", positions)
    yield from (record for record in _read(cluster, topic, "read_uncommitted", positions) if record.value is not None)


def _read(
    cluster: Cluster, topic: Topic, isolation: str, positions: dict[TopicPartition, int], *, follow: bool = False
) -> Iterator[Record]:
    """It starts from `positions`, and leaves there where it ended."""
    name = cluster.name(topic)
    consumer = cluster.consumer(fetch_max_wait_ms=100, auto_offset_reset="earliest", isolation_level=isolation)
    with closing(consumer), reaching(cluster):
        partitions = [TopicPartition(name, number) for number in consumer.partitions_for_topic(name) or ()]
        if not partitions:
            raise UserError(f"The topic {name} does not exist. `adtide run` creates it.")
        consumer.assign(partitions)
        for partition, offset in positions.items():
            consumer.seek(partition, offset)
        ends = consumer.end_offsets(partitions)
        while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
            for records in consumer.poll(200, max_records=5_000).values():
                yield from records
        positions.update({partition: consumer.position(partition) for partition in partitions})
