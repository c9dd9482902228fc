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
    name = cluster.name(topic)
    with closing(cluster.consumer(fetch_max_wait_ms=100, auto_offset_reset="earliest")) as consumer, reaching(cluster):
        partitions = [TopicPartition(name, number) for number in consumer.partitions_for_topic(name) or ()]
        if not partitions:
            raise UserError(f"The topic {name} does not exist. `adtide run` creates it.")
        consumer.assign(partitions)
        ends = consumer.end_offsets(partitions)
        while follow or any(consumer.position(partition) < end for partition, end in ends.items()):
            for records in consumer.poll(200, max_records=5_000).values():
                yield from records
