"""Several workers, on a real broker. The fault campaign does the same at length."""

import signal
from contextlib import closing

import pytest
from kafka import KafkaAdminClient

from storage import catalogue, graph, inbox, leases, offsets
from streams.tenure import Tenure
from tests.campaign.load import Load
from tests.rig import kafka
from tests.streams.folding import views


def on(kind):
    return pytest.mark.parametrize("db_url", [kind], indirect=True)


@pytest.fixture
def ingest(live, db, db_url):
    live.settings["db"] = db_url
    return lambda **settings: live.worker("--role", "ingest", **settings)


@pytest.fixture
def admin(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as client:
        yield client


def searches(db):
    with db.read() as conn:
        return graph.totals(conn).searches


def reading(admin, prefix):
    """How many workers have been given partitions."""
    [group] = admin.describe_groups([f"{prefix}ingest"]).values()
    return len(group["members"]) if group["group_state"] == "Stable" else 0


@on("postgres")
def test_workers_join_and_leave_and_partitions_are_added_under_load(ingest, db, admin, broker, prefix, wait_until):
    first = ingest(stream__partitions=2)
    first.wait_for_log("Running fold")
    with closing(Load(broker, prefix, seed=1)) as load:
        load.quota = 20_000
        load.start()
        first.wait_until(lambda: searches(db))
        admin.create_partitions({f"{prefix}queries": 3})
        others = [ingest(), ingest()]
        wait_until(lambda: reading(admin, prefix) == 3 and (f"{prefix}queries", 2) in load.ends)
        assert [worker.terminate() for worker in (first, others[0])] == [0, 0]
        load.finish()
    others[1].wait_until(lambda: views(db) == load.oracle.views())
    assert not any("deadlock" in worker.output() for worker in (first, *others))


@on("postgres")
def test_a_standby_takes_over_from_a_worker_that_froze_without_its_children(ingest, db, broker, prefix):
    frozen = ingest()
    frozen.wait_for_log("Holding the lease on fold")
    frozen.send(signal.SIGSTOP)
    standby = ingest()
    kafka.produce(broker, f"{prefix}queries", [{"query": "tent"}] * 50)
    standby.wait_until(lambda: searches(db) == 50)
    frozen.send(signal.SIGCONT)
    frozen.wait_for_log("Standing by")
    standby.terminate()
    kafka.produce(broker, f"{prefix}queries", [{"query": "tent"}] * 50)
    frozen.wait_until(lambda: searches(db) == 100)


@on("sqlite")
def test_two_databases_share_a_cluster_only_under_two_prefixes(ingest, live, db, broker, prefix, tmp_path):
    other = {"db": f"sqlite:///{tmp_path / 'other.db'}", "prefix": f"{prefix}other."}
    workers = [ingest(), ingest(**other)]
    kafka.produce(broker, f"{prefix}queries", [{"query": "tent"}] * 3)
    workers[0].wait_until(lambda: searches(db) == 3)
    intruder = ingest(db=f"sqlite:///{tmp_path / 'third.db'}")
    kafka.produce(broker, f"{prefix}other.queries", [{"query": "stove"}] * 5)
    workers[1].wait_until(lambda: live.json("status", **other)["searches"] == 5)
    assert intruder.wait() == 1
    assert "another database" in intruder.output()
    assert workers[0].alive
    assert views(db)["query_volumes"] == {("tent",): 3}


@on("sqlite")
def test_a_database_of_another_cluster_is_refused_before_a_topic_is_made(ingest, db, broker, prefix):
    with db.write() as conn:
        offsets.bind(conn, offsets.Binding("far-away", prefix))
    worker = ingest()
    assert worker.wait() == 1
    assert "follows the Kafka cluster far-away" in worker.output()
    assert f"{prefix}queries" not in kafka.topics(broker)


@on("sqlite")
def test_a_second_machine_on_sqlite_is_refused(ingest, db, monkeypatch):
    monkeypatch.setattr(leases, "SECONDS", 600)
    with db.write() as conn:
        leases.acquire(conn, "fold", "elsewhere:1")
    worker = ingest()
    assert worker.wait() == 1
    assert "A worker on elsewhere" in worker.output()


@on("sqlite")
def test_a_full_inbox_pauses_the_events_and_the_catalogue_flows_on(ingest, db, broker, prefix):
    def stored():
        with db.read() as conn:
            return inbox.load(conn).events, len(catalogue.changes(conn))

    def list_ad(number):
        kafka.produce(broker, f"{prefix}ads", [{}], keys=[f"a{number}"])
        worker.wait_until(lambda: stored()[1] == number)

    with closing(Tenure.take(db, "fold")):
        worker = ingest(stream__inbox_mb=0)
        kafka.produce(broker, f"{prefix}queries", [{"query": "first"}])
        worker.wait_until(lambda: stored()[0])
        list_ad(1)
        list_ad(2)  # the fetch that was under way as the inbox filled is over
        kafka.produce(broker, f"{prefix}queries", [{"query": "held back"}] * 10)
        list_ad(3)
        list_ad(4)
        assert stored() == (1, 4)
    worker.wait_until(lambda: searches(db) == 11)


@on("sqlite")
def test_a_catalogue_that_is_not_compacted_and_a_start_in_the_future_are_warned_of(live, broker, prefix, db_url):
    kafka.create_topic(broker, f"{prefix}ads")
    worker = live.worker("--role", "ingest", "--since", "2999-01-01", db=db_url)
    worker.wait_for_log("Running fold")
    assert "Set cleanup.policy=compact" in worker.output()
    assert "hours are passed over" in worker.output()
