import gzip
import json
import shlex
import signal
import time
from contextlib import closing

import pytest

from storage.database import Database
from tests.rig.docs import code_blocks
from tests.rig.kafka import create_topic, produce, read
from tests.streams.folding import views

[LOG] = code_blocks("replay", "csv")

UBI = (
    '{"action_name": "click", "query_id": "q", "event_attributes": {"object": {"object_id": 9}}}\n'
    '{"user_query": "Rain  Hat", "query_id": "q"}\n'
    '{"user_query": "rain hat", "query_id": "q"}\n'
    '{"user_query": "cut\n'
)
REPORT = (
    'Search term,Campaign,Ad group,Impr.,Clicks\n"größe 42, rot",Shoes,Sale,"1,204",7\nTotal: Account,,,"1,204",7\n'
)


def views_of(url):
    with closing(Database(url)) as database:
        return views(database)


def volumes(url):
    return {query: searches for (query,), searches in views_of(url)["query_volumes"].items()}


def has_volumes(url, expected):
    def check():
        assert volumes(url) == expected
        return True

    return check


@pytest.fixture
def live(live, sqlite_url):
    """With a database that has its views before any worker starts."""
    Database.open(sqlite_url, create=True).close()
    (live.folder / "log.csv").write_text(LOG)
    live.settings["db"] = sqlite_url
    return live


def test_the_manuals_replay_sends_history_by_the_wall_clock_and_paced_events_in_time_order(live, broker, prefix):
    began = time.time()
    for example in code_blocks("replay", "console")[0].split("$ adtide ")[1:]:
        command, shown = example.split("\n", 1)
        assert live(*shlex.split(command)).stdout == shown
    records = read(broker, prefix + "queries")
    assert [json.loads(record.value)["ts"] for record in records] == [1777629600, 1777630200, 1777630800]
    assert ["adtide-backfill" in dict(record.headers) for record in records] == [True, False, False]
    assert all(record.timestamp >= began * 1000 for record in records)


def test_learn_and_replay_give_the_same_views_and_a_file_counts_once_however_it_returns(live, sqlite_url, tmp_path):
    (logs := live.folder / "logs").mkdir()
    for name, text in {"log.csv": LOG, "ubi.ndjson": UBI, "report.csv": REPORT}.items():
        (logs / name).write_text(text)
    worker = live.worker("--role", "ingest")
    learnt = f"sqlite:///{tmp_path / 'learnt.db'}"
    live("learn", logs, "--only", "keywords", db=learnt)
    assert "ubi.ndjson: 1 refused as broken-json (line 4)" in live("replay", logs).stderr
    worker.wait_until(lambda: views_of(sqlite_url) == views_of(learnt))
    assert views_of(learnt)["query_clicks"]["rain hat", "9"] == 1
    counted = {"trail shoes": 2, "rain jacket": 1, "rain hat": 2, "größe 42, rot": 1204}
    assert volumes(learnt) == counted

    elsewhere = f"sqlite:///{tmp_path / 'elsewhere.db'}"
    assert live.json("replay", "log.csv", db=elsewhere)["searches"] == 3
    (live.folder / "renamed.gz").write_bytes(gzip.compress(f"{LOG}u3,rain hat,,2026-05-02\n".encode()))
    grown = live("replay", "renamed.gz", "--json")
    assert "has grown" in grown.stderr
    assert json.loads(grown.stdout) == {"searches": 1, "clicks": 0, "rejected": 0}
    worker.wait_until(has_volumes(sqlite_url, counted | {"rain hat": 3}))

    live("replay", "-", "--again", stdin=LOG)
    worker.wait_until(has_volumes(sqlite_url, counted | {"rain hat": 3, "trail shoes": 4, "rain jacket": 2}))


def test_an_interrupted_replay_resumes_where_the_graph_is(live, sqlite_url):
    worker = live.worker("--role", "ingest")
    slow = live.start("replay", "log.csv", "--speed", "0.001")
    worker.wait_until(lambda: volumes(sqlite_url) and views_of(sqlite_url)["query_clicks"])
    assert slow.terminate(signal.SIGINT) == 130
    resumed = live("replay", "log.csv")
    assert "was read before" in resumed.stderr
    assert resumed.stdout.startswith("Sent 2 searches and 1 click.")
    worker.wait_until(has_volumes(sqlite_url, {"trail shoes": 2, "rain jacket": 1}))


def test_the_manuals_way_of_going_live_has_no_gap_and_no_overlap(live, sqlite_url, broker, prefix):
    create_topic(broker, prefix + "queries")
    times = {"trail shoes": "10:10:00", "at the cut": "10:15:00", "rain jacket": "10:20:00"}
    produce(broker, prefix + "queries", [{"query": query, "ts": f"2026-05-01T{at}"} for query, at in times.items()])
    learn, run = (shlex.split(line)[1:] for line in code_blocks("replay", "sh")[0].splitlines())
    live(*learn, "--only", "keywords")
    worker = live.start(*run, "--role", "ingest")
    worker.wait_until(has_volumes(sqlite_url, {"trail shoes": 2, "at the cut": 1, "rain jacket": 1}))


def test_nothing_is_sent_when_one_of_the_files_is_of_no_use(live, broker, prefix):
    refused = live("replay", "log.csv", "-", stdin="query,count\nwok,many\n", status=1)
    assert "standard input: most of its" in refused.stderr
    assert read(broker, prefix + "queries") == []
