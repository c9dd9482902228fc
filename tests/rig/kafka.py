"""Kafka as an outsider sees it: plain kafka-python and Kafka's own tools, nothing of adtide's."""

import json
import subprocess
from contextlib import closing

from kafka import KafkaAdminClient, KafkaConsumer, KafkaProducer, TopicPartition

from streams.broker.java import kafka_command
from tests.rig.waiting import wait_until


def create_topic(broker, topic, partitions=1, configs=None, **client):
    layout = {"num_partitions": partitions, "replication_factor": 1, "configs": configs or {}}
    with closing(KafkaAdminClient(bootstrap_servers=broker, **client)) as admin:
        admin.create_topics({topic: layout}, wait_for_metadata=True)


def topics(broker, **client):
    with closing(KafkaAdminClient(bootstrap_servers=broker, **client)) as admin:
        return set(admin.list_topics())


def produce(broker, topic, values, *, keys=None, partition=None, **client):
    """Sends each value, once the topic exists, and waits for the broker to acknowledge them all.

    Bytes go as they are, text as UTF-8, None as a tombstone, and anything else as JSON.
    """
    values = list(values)
    with closing(KafkaProducer(bootstrap_servers=broker, **client)) as producer:
        sent = [
            producer.send(topic, _encoded(value), _encoded(key), partition=partition)
            for key, value in zip(keys or [None] * len(values), values, strict=True)
        ]
        return [delivery.get(60) for delivery in sent]


def _encoded(value):
    if value is None or isinstance(value, bytes):
        return value
    return (value if isinstance(value, str) else json.dumps(value)).encode()


def read(broker, topic, **client):
    """Every committed record that the topic holds now; none if there is no such topic."""
    client = {"isolation_level": "read_committed", "fetch_max_wait_ms": 20, **client}
    with closing(KafkaConsumer(bootstrap_servers=broker, **client)) as consumer:
        partitions = [TopicPartition(topic, n) for n in consumer.partitions_for_topic(topic) or ()]
        if not partitions:
            return []
        consumer.assign(partitions)
        consumer.seek_to_beginning()
        ends = consumer.end_offsets(partitions)
        records = []

        def caught_up():
            for fetched in consumer.poll(50, max_records=100_000).values():
                records.extend(fetched)
            return all(consumer.position(partition) >= end for partition, end in ends.items())

        wait_until(caught_up, every=0)
        return records


def latest(broker, topic, **client):
    """A compacted topic as a dictionary: each key's last JSON value, unless that is a tombstone."""
    last = {record.key.decode(): record.value for record in read(broker, topic, **client)}
    return {key: json.loads(value) for key, value in last.items() if value is not None}


def tool(main_class, *arguments, stdin=""):
    """Runs one of Kafka's own tools, such as `ConsoleProducer`; what it prints."""
    command = kafka_command(f"org.apache.kafka.tools.{main_class}", *arguments, jars="tools")
    done = subprocess.run(command, input=stdin, capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
