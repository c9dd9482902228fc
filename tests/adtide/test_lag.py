"""`adtide lag`, with a real worker driven into each state."""

import signal
import sqlite3
from contextlib import closing

import psycopg
import pytest

from storage.database import Database
from storage.vitals.progress import open_if_written
from streams.kafka.cluster import Cluster
from streams.lag.probe import Probe
from streams.lag.verdict import judge
from tests.rig import kafka
from tests.streams.folding import slow_learner

STALL = 1
TENT = {"query": "red tent"}


@pytest.fixture
def reach(live, broker, prefix, wait_until):
    """Waits, without a process for each look, until the lag is as asked. Then the command must say so too."""
    with closing(Probe(Cluster(broker, prefix), STALL)) as probe:

        def reached(state, lag=None, reason=""):
            def looks_so():
                db = open_if_written(live.settings.get("db", f"sqlite:///{live.home / 'adtide.db'}"))
                found = judge(probe.look(db), STALL)
                if db:
                    db.close()
                assert (found.state, found.lag) == (state, found.lag if lag is None else lag), found.reasons
                return reason in " ".join(found.reasons)

            def says_so():
                found = live.json("lag", "--stall-after", STALL, status=int(state != "ok"))
                assert found["state"] == state
                return found

            wait_until(looks_so, every=0.2)
            return wait_until(says_so)

        yield reached


def test_before_any_worker_has_run_everything_is_lag_and_nothing_is_created(live, broker, prefix, wait_until):
    kafka.create_topic(broker, f"{prefix}queries", 2)
    kafka.produce(broker, f"{prefix}queries", [TENT] * 7, partition=1)
    found = wait_until(lambda: (seen := live.json("lag", status=1))["seconds"] and seen)  # a slow peek finds no age
    assert (found["state"], found["lag"]) == ("stopped", 7)
    assert [(each["lag"], each["seconds"] > 0) for each in found["partitions"]] == [(0, False), (7, True)]
    assert live("lag", status=1).stdout.startswith("stopped: 7 input records")
    assert not live.home.exists()

    watch = live.start("lag", "--watch")
    watch.wait_for_log("stopped: 7 input records")
    kafka.produce(broker, f"{prefix}queries", [TENT])
    watch.wait_for_log("stopped: 8 input records")


def test_a_frozen_worker_is_stalled_and_a_killed_one_stopped_and_kafkas_tool_agrees(live, reach, broker, prefix):
    worker = live.worker("--role", "ingest", stream__partitions=1)
    assert [each["state"] for each in reach("ok", 0)["learners"]] == ["off", "off"]
    kafka.produce(broker, f"{prefix}queries", [TENT] * 3)
    reach("ok", 0)

    def kafkas_lag():
        table = kafka.tool(
            "consumer.group.ConsumerGroupCommand",
            "--bootstrap-server",
            broker,
            "--describe",
            "--group",
            f"{prefix}ingest",
        )
        return {row[1]: row[5] for row in map(str.split, table.splitlines()) if row[:1] == [f"{prefix}ingest"]}

    worker.wait_until(lambda: kafkas_lag().get(f"{prefix}queries") == "0")
    with closing(sqlite3.connect(live.home / "adtide.db", timeout=60)) as outsider:
        outsider.execute("BEGIN IMMEDIATE")  # so that the worker is not frozen inside a transaction
        worker.send(signal.SIGSTOP)
    kafka.produce(broker, f"{prefix}queries", [TENT] * 5)
    found = reach("stalled", 5, "exists, but has no heartbeat")  # so it stays, once its lease has run out
    assert kafkas_lag() == {each["topic"]: str(each["lag"]) for each in found["partitions"]}

    worker.send(signal.SIGCONT)
    reach("ok", 0)
    worker.send(signal.SIGKILL)
    reach("stopped", 0)


def test_a_worker_that_is_working_through_a_backlog_is_lagging(live, sqlite_url, broker, prefix):
    live.settings["db"] = sqlite_url
    kafka.create_topic(broker, f"{prefix}queries", 1)
    packed = "".join(f'{{"query": "tent number {n}"}}\n' for n in range(10_000))
    kafka.produce(broker, f"{prefix}queries", [packed] * 400)
    with closing(Database.open(sqlite_url, create=True)) as db, slow_learner(db) as catch_up:
        worker = live.worker("--role", "ingest", stream__journal_mb=0)

        def under_way():
            catch_up()
            found = live.json("lag", status=1)
            return found["lag"] < 400 and found["rate_out"] and found["catch_up_seconds"] and found

        found = worker.wait_until(under_way)
    assert found["state"] == "lagging"
    assert found["catch_up_seconds"] > 0


def test_a_hung_learner_is_stalled_although_no_record_waits(live, reach, postgres, postgres_url, broker, prefix):
    live.settings["db"] = postgres_url
    live.worker("--role", "ingest", "--role", "keywords")
    reach("ok", 0)
    with psycopg.connect(postgres_url) as outsider:
        outsider.execute("LOCK keyword_postings")
        kafka.produce(broker, f"{prefix}queries", [TENT] * 3)
        found = reach("stalled", 0, "the keywords learner is stalled")
        assert [(each["state"], each["lag"]) for each in found["learners"]] == [("off", 3), ("stalled", 3)]
    reach("ok", 0)

    postgres.stop()
    failed = live("lag", "--json", status=1)
    assert (failed.stdout, "Cannot use the database" in failed.stderr) == ("", True)


def test_a_broker_that_is_down_is_an_error_and_not_a_lag_of_nothing(cli, own_broker):
    own_broker.kill()
    failed = cli("lag", "--json", broker=own_broker.address, status=1)
    assert (failed.stdout, "Cannot reach Kafka" in failed.stderr) == ("", True)
