import threading

from streams.kafka.cluster import Cluster
from streams.kafka.producers import abandon
from tests.rig import kafka


def test_an_abandoned_producer_leaves_no_thread_and_sends_nothing_more(broker, prefix, wait_until):
    kafka.create_topic(broker, f"{prefix}out")
    before = set(threading.enumerate())
    producer = Cluster(broker).producer(linger_ms=60_000)
    delivery = producer.send(f"{prefix}out", b"pending")
    abandon(producer)
    wait_until(lambda: set(threading.enumerate()) <= before)
    assert delivery.failed()
