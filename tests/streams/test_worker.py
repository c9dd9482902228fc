"""The worker's ingest and fold, in a real process, on a real broker."""

import json
import signal
import time
from contextlib import closing

import pytest
from kafka import KafkaAdminClient, TopicPartition

from storage import catalogue, graph, offsets
from streams.simulator import Simulator, to_json
from tests.rig import kafka
from tests.streams.folding import expected_views, views


@pytest.fixture
def start(live, db):
    """Starts an ingest worker on `db`, and returns once its topics exist."""
    live.settings["db"] = db.url.render_as_string(hide_password=False)

    def started(*arguments, **settings):
        worker = live.worker("--role", "ingest", *arguments, **settings)
        worker.wait_for_log("Running fold")
        return worker

    return started


def on(*kinds):
    return pytest.mark.parametrize("db_url", kinds, indirect=True)


def counted(db):
    with db.read() as conn:
        totals = graph.totals(conn)
    return totals.searches, totals.clicks


def test_every_event_counts_once_although_the_worker_is_killed_twice(start, db, broker, prefix):
    for topic in ("queries", "clicks"):
        kafka.create_topic(broker, prefix + topic, 3)
    simulator, sent = Simulator(1, novelty=0.1), []

    def send(searches):
        """Without ids, so that the offsets alone keep the count."""
        events = [json.loads(line) | {"id": None} for line in to_json(simulator.events(searches))]
        kafka.produce(broker, f"{prefix}queries", [event for event in events if "ad" not in event])
        kafka.produce(broker, f"{prefix}clicks", [event for event in events if "ad" in event])
        sent.extend(events)

    send(500)  # before the first start
    for _ in range(2):
        before, worker = counted(db), start()
        worker.wait_until(lambda before=before: counted(db) > before)
        send(1_000)
        worker.kill()
        send(100)
    expected = expected_views(sent)
    start().wait_until(lambda: counted(db) == (expected["query_volumes"].total(), expected["query_clicks"].total()))
    assert views(db) == expected


def test_bad_records_become_dead_letters_and_their_neighbours_count(start, db, broker, prefix):
    bad = {
        b'{"query": "cut off': "broken-json",
        None: "no-value",
        b'{"user": "ann"}': "missing-field",
        b'{"query": ["a"]}': "wrong-type",
        b'{"query": "a", "count": -1}': "bad-count",
        b'{"query": "caf\xe9"}': "not-utf8",
        b'{"query": "a\\u0000b"}': "nul-character",
    }
    worker = start()
    records = [record for value in bad for record in (value, {"query": "fine"})]
    packed = b'{"query": "fine"}\n\n{"query": " "}\n{"query": "fine"}\n'
    kafka.produce(broker, f"{prefix}queries", [*records, packed], keys=["k"] * (len(records) + 1), partition=1)
    kafka.produce(broker, f"{prefix}ads", [{"status": "asleep"}, {"status": "PAUSED"}], keys=["a1", "a2"])

    letters = worker.wait_until(lambda: len(found := kafka.read(broker, f"{prefix}dead-letters")) >= 9 and found)
    told = {letter.value: {name: value.decode() for name, value in letter.headers} for letter in letters}
    causes = {value: headers["cause"].partition(":")[0] for value, headers in told.items()}
    assert causes == bad | {b'{"query": " "}': "missing-field", b'{"status": "asleep"}': "wrong-type"}
    place = {"topic": f"{prefix}queries", "partition": "1", "offset": str(len(records)), "line": "3"}
    assert place.items() <= told[b'{"query": " "}'].items()
    assert {letter.key for letter in letters} == {b"k", b"a1"}
    worker.wait_until(lambda: counted(db) == (len(bad) + 2, 0))
    with db.read() as conn:
        assert [(listing.ad, listing.status) for listing in catalogue.changes(conn)] == [("a2", "paused")]


@on("postgres")
def test_a_batch_waits_while_the_database_is_away(start, db, postgres, broker, prefix):
    worker = start()
    kafka.produce(broker, f"{prefix}queries", [{"query": "before"}])
    worker.wait_until(lambda: counted(db) == (1, 0))
    db.close()
    postgres.kill()
    kafka.produce(broker, f"{prefix}queries", [{"query": "during"}] * 5)
    worker.wait_for_log("Ingest waits")
    postgres.start()
    worker.wait_until(lambda: counted(db) == (6, 0))


@on("sqlite")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_worker_and_its_children(start, number):
    worker = start("--role", "ads", "--role", "keywords")
    worker.wait_for_log("Holding the lease on fold")
    worker.send(number, children=number == signal.SIGINT)  # Ctrl-C reaches the whole group
    assert worker.wait() == 0
    assert worker.survivors() == []
    assert "Traceback" not in worker.output()


@on("sqlite")
def test_a_child_that_is_killed_starts_again(start, db, broker, prefix):
    worker = start()
    [child] = worker.children()
    child.kill()
    kafka.produce(broker, f"{prefix}queries", [{"query": "tent"}])
    worker.wait_until(lambda: counted(db) == (1, 0))


@on("sqlite")
def test_records_that_kafka_deleted_unread_are_counted_as_lost(start, db, broker, prefix):
    worker = start(stream__partitions=1)
    kafka.produce(broker, f"{prefix}queries", [{"query": "read"}])
    worker.wait_until(lambda: counted(db) == (1, 0))
    worker.terminate()
    kafka.produce(broker, f"{prefix}queries", [{"query": "unread"}] * 10)
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        admin.delete_records({TopicPartition(f"{prefix}queries", 0): 8})
    worker = start()
    worker.wait_until(lambda: counted(db) == (4, 0))
    with db.read() as conn:
        assert offsets.positions(conn)[f"{prefix}queries", 0].lost == 7
    assert "deleted 7 records" in worker.output()


@on("sqlite")
def test_a_topic_that_was_made_again_stops_the_worker_until_it_is_rebound(start, live, db, broker, prefix, wait_until):
    worker = start()
    kafka.produce(broker, f"{prefix}queries", [{"query": "old"}])
    worker.wait_until(lambda: counted(db) == (1, 0))
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        admin.delete_topics([f"{prefix}queries"])
    wait_until(lambda: f"{prefix}queries" not in kafka.topics(broker))
    kafka.create_topic(broker, f"{prefix}queries", 4)
    assert worker.wait() == 1
    assert "deleted and made again" in worker.output()
    kafka.produce(broker, f"{prefix}queries", [{"query": "new"}] * 2)
    live("rebind", "--topic", "queries")
    start().wait_until(lambda: counted(db) == (3, 0))


@on("sqlite")
def test_a_named_topic_is_read_through_its_field_mapping_and_left_as_it_is(start, live, db, broker, prefix):
    kafka.create_topic(broker, f"{prefix}site", 2, {"retention.ms": "86400000"})
    (live.folder / "adtide.toml").write_text(
        f'[topics.queries]\nname = "{prefix}site"\nfields = {{ query = "search.text", shown = "results.id" }}\n'
    )
    kafka.produce(broker, f"{prefix}site", [{"search": {"text": "Red Tent"}, "query": {}, "results": [{"id": 1}]}])
    start().wait_until(lambda: counted(db) == (1, 0))
    assert views(db)["query_volumes"] == {("red tent",): 1}
    assert f"{prefix}queries" not in kafka.topics(broker)


@on("sqlite")
def test_a_database_of_another_deployment_is_refused(start, live):
    start().terminate()
    assert "with the prefix" in live("run", status=1, prefix=f"other-{time.time_ns()}.").stderr


def test_an_output_topic_that_is_not_compacted_is_refused(live, broker, prefix):
    kafka.create_topic(broker, f"{prefix}rankings")
    assert "cleanup.policy=compact" in live("run", status=1).stderr


def test_the_worker_talks_to_no_broker_that_nobody_named(cli):
    assert "--broker" in cli("run", status=1).stderr
