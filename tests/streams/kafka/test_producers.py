"""Any client's records count: every codec, transactions, and any partitioning."""

import json
import secrets
import sqlite3
from contextlib import closing

import confluent_kafka
import pytest
from kafka import KafkaProducer

from tests.rig.cli import Cli
from tests.rig.kafka import produce, tool

CODECS = ["none", "gzip", "snappy", "lz4", "zstd"]
EVENTS = 40


@pytest.fixture(scope="module")
def site(broker, tmp_path_factory):
    """One ingest worker for the whole module. Each test searches for a query of its own."""
    folder = tmp_path_factory.mktemp("producers")
    prefix = f"producers-{secrets.token_hex(4)}."
    with Cli(folder, broker=broker, prefix=prefix) as cli:
        worker = cli.worker("--role", "ingest")
        worker.wait_for_log("Holding the lease")
        yield Site(broker, prefix + "queries", cli, worker)


class Site:
    def __init__(self, broker, topic, cli, worker):
        self.broker, self.topic, self._cli, self._worker = broker, topic, cli, worker

    def searches(self, query):
        with closing(sqlite3.connect(self._cli.home / "adtide.db")) as db:
            return sum(n for [n] in db.execute("SELECT searches FROM query_volumes WHERE query = ?", [query]))

    def await_count(self, query):
        self._worker.wait_until(lambda: self.searches(query) >= EVENTS)
        assert self.searches(query) == EVENTS


def events(query):
    """Alike, so that every client finds them worth compressing."""
    return [json.dumps({"query": query, "padding": "x" * 200}).encode()] * EVENTS


@pytest.mark.parametrize("codec", CODECS)
def test_kafka_python(site, codec):
    query = f"kafka-python {codec}"
    keys = [f"user {number}" for number in range(EVENTS)]
    produce(site.broker, site.topic, events(query), keys=keys, compression_type=None if codec == "none" else codec)
    site.await_count(query)


@pytest.mark.parametrize("codec", CODECS)
def test_confluent_kafka(site, codec):
    query = f"confluent {codec}"
    producer = confluent_kafka.Producer({"bootstrap.servers": site.broker, "compression.type": codec})
    for number, event in enumerate(events(query)):
        producer.produce(site.topic, event, key=b"\xff%d" % number)  # by CRC32, and no text
    assert producer.flush(60) == 0
    site.await_count(query)


@pytest.mark.parametrize("codec", CODECS)
def test_kafkas_console_producer(site, codec):
    query = f"console {codec}"
    arguments = ("--bootstrap-server", site.broker, "--topic", site.topic, "--compression-codec", codec)
    tool("ConsoleProducer", *arguments, stdin=b"\n".join(events(query)).decode())
    site.await_count(query)


@pytest.mark.parametrize("client", ["kafka-python", "confluent"])
def test_an_aborted_transaction_never_counts(site, client, request):
    name = site.topic + client
    if client == "confluent":
        producer = confluent_kafka.Producer({"bootstrap.servers": site.broker, "transactional.id": name})
        send = producer.produce
    else:
        producer = KafkaProducer(bootstrap_servers=site.broker, transactional_id=name)
        request.addfinalizer(producer.close)
        send = producer.send
    producer.init_transactions()
    for query, end in (("aborted", producer.abort_transaction), ("committed", producer.commit_transaction)):
        producer.begin_transaction()
        for number, event in enumerate(events(f"{client} {query}")):
            send(site.topic, event, partition=number % 4)
        producer.flush()  # so that the aborted records do reach the log
        end()

    site.await_count(f"{client} committed")  # which lie behind the aborted ones in every partition
    assert site.searches(f"{client} aborted") == 0
