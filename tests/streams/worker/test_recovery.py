"""`forget`, backups and `republish`, as docs/reliability.md gives them, on a worker that publishes rankings."""

import json
import sqlite3
import subprocess
from collections import defaultdict
from contextlib import closing
from functools import partial

import pytest
from kafka import KafkaProducer

from storage.database import Database
from streams.kafka.producers import abandon
from tests.rig import kafka
from tests.rig.postgres import postgres_programs
from tests.rig.traces import traces
from tests.streams.folding import expected_views, views

ANN, BOB = "ann-4711", "bob-4712"


@pytest.fixture
def start(live, db_url):
    live.settings |= {"db": db_url, "stream__partitions": 1, "ads__use_clstm": False}
    return lambda: live.worker("--role", "ingest", "--role", "ads")


@pytest.fixture
def click(broker, prefix):
    """Sends clicks, and returns once the worker has published a ranking for each one's query."""

    def send(worker, *clicks):
        worker.wait_for_log("Running fold")
        kafka.produce(broker, f"{prefix}clicks", clicks)
        queries = {each["query"] for each in clicks}
        worker.wait_until(lambda: queries <= kafka.latest(broker, f"{prefix}rankings").keys())

    return send


@pytest.mark.parametrize("db_url", ["postgres"], indirect=True)
def test_a_user_who_is_forgotten_while_the_worker_runs_does_not_come_back(start, click, live, db, broker, prefix):
    def users():
        return {key.partition("\t")[0] for key in kafka.latest(broker, f"{prefix}user-rankings")}

    worker = start()
    click(worker, *({"query": "tent", "ad": user[:3], "user": user} for user in (ANN, BOB)))
    worker.wait_until(lambda: users() == {ANN, BOB})
    assert live.json("forget", ANN) == {"user": ANN, "withdrawing": 1}
    kafka.produce(broker, f"{prefix}clicks", [{"user": ANN}])
    click(worker, {"query": "stove", "ad": "ann", "user": ANN})
    worker.wait_until(lambda: users() == {BOB} and not traces(db, ANN))
    [letter] = worker.wait_until(lambda: kafka.read(broker, f"{prefix}dead-letters"))
    assert letter.value == b""
    assert sum(views(db)["query_clicks"].values()) == 3


def test_a_user_who_is_forgotten_after_learn_is_a_stranger_to_every_model(cli, sqlite_url, tmp_path):
    log = tmp_path / "clicks.jsonl"
    clicks = [
        {"query": f"tent {n % 7}", "ad": f"{user[:3]}-ad", "user": user, "ts": 1_700_000_000 + n}
        for n in range(200)
        for user in (ANN, BOB)
    ]
    log.write_text("\n".join(map(json.dumps, clicks)))
    cli.settings |= {"db": sqlite_url, "ads__clstm__fit_examples": 100, "ads__judging_clicks": 10}
    cli("learn", log, "--only", "ads")
    with closing(Database.open(sqlite_url)) as db:
        assert {"snapshot_chunks", "ad_samples"} <= traces(db, ANN)
        cli("forget", ANN)
        assert traces(db, ANN) == set()
    asks = "\n".join(json.dumps({"query": "tent 1", "user": user}) for user in (ANN, "a stranger", BOB))
    ann, stranger, bob = (
        json.loads(line)["ads"] for line in cli("ads", "--batch", "-", stdin=asks).stdout.splitlines()
    )
    assert ann == stranger != bob


def test_a_restored_database_catches_up_and_republish_withdraws_what_it_does_not_know(
    start, click, live, db, db_url, broker, prefix, tmp_path, request
):
    clicks = [{"query": query, "ad": "a"} for query in ("before", "after", "after")]
    worker = start()
    click(worker, clicks[0])
    if db.file:
        with closing(sqlite3.connect(db.file)) as source:
            source.execute("VACUUM INTO ?", [str(tmp_path / "backup.db")])
        live.settings["db"] = f"sqlite:///{tmp_path / 'backup.db'}"
    else:
        live.settings["db"] = request.getfixturevalue("postgres").create_database()
        dump, restore = (postgres_programs() / name for name in ("pg_dump", "pg_restore"))
        subprocess.run([dump, "--format=custom", f"--file={tmp_path / 'backup'}", db_url], check=True)
        subprocess.run([restore, f"--dbname={live.settings['db']}", tmp_path / "backup"], check=True)
    click(worker, *clicks[1:])
    worker.terminate()
    left_open = KafkaProducer(bootstrap_servers=broker, transactional_id=f"{prefix}ads")  # as a killed learner's is
    request.addfinalizer(partial(abandon, left_open))
    left_open.init_transactions()
    left_open.begin_transaction()
    left_open.send(f"{prefix}rankings", None, b"unknown").get(60)
    ahead = {"version": 2 * kafka.latest(broker, f"{prefix}rankings")["after"]["version"]}  # of a clock that was wrong
    kafka.produce(broker, f"{prefix}rankings", [ahead, None, ahead], keys=["unknown", "before", "after"])

    live("republish")
    worker = start()
    with closing(Database.open(live.settings["db"])) as restored:
        worker.wait_until(lambda: views(restored) == expected_views(clicks))

    def is_republished():
        latest = kafka.latest(broker, f"{prefix}rankings")
        return latest.keys() == {"before", "after", "DEFAULT"} and all("ads" in answer for answer in latest.values())

    worker.wait_until(is_republished)
    versions = defaultdict(list)
    for record in kafka.read(broker, f"{prefix}rankings"):
        versions[record.key] += [json.loads(record.value)["version"]] if record.value else []
    assert all(each == sorted(each) for each in versions.values())
