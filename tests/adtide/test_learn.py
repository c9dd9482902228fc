"""`learn` and `status`, with no broker."""

import json

import pytest

from storage import catalogue
from storage.database import Database
from streams.simulator import Simulator, Sizes, to_json_lines
from tests.streams.folding import expected_views, slow_learner, views

SMALL = Sizes(markets=2, queries=200, users=50)


def write_log(path, searches, seed=0):
    path.write_bytes(to_json_lines(Simulator(seed, SMALL).events(searches)))
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_a_log_is_counted_once_and_answers_come_from_it(cli, db, db_url, tmp_path):
    cli.settings["db"] = db_url
    events = write_log(tmp_path / "log.jsonl", 1_500)
    with (tmp_path / "log.jsonl").open("a") as log:
        log.write('{"user": "no query"}\n')
    clicks = sum("ad" in event for event in events)

    assert cli.json("learn", "log.jsonl") == {"searches": 1_500, "clicks": clicks, "rejected": 1}
    assert cli.json("learn", "log.jsonl") == {"searches": 0, "clicks": 0, "rejected": 0}
    expected = expected_views(events)
    assert views(db) == expected

    (query, ad), _ = expected["query_clicks"].most_common(1)[0]
    assert cli.json("ads", query.upper())["ads"][0]["ad"] == ad
    with db.write() as conn:
        catalogue.put(conn, [catalogue.Listing(ad, "active")])
    status = cli.json("status")
    assert (status["searches"], status["clicks"], status["dead_letters"]) == (1_500, clicks, 1)
    assert status["sizes"]["unlisted_ads"] == len({ad for _, ad in expected["query_clicks"]}) - 1
    assert status["models"]["ads"]["model"] == 1
    assert "1,500" in cli("status").stdout


@pytest.mark.parametrize("command", ["learn", "replay"])
def test_a_wrong_path_leaves_no_database_behind(cli, tmp_path, command):
    assert "missing.csv" in cli(command, "missing.csv", "--home", "fresh", status=1).stderr
    assert not (tmp_path / "fresh").exists()


def test_an_interrupted_learn_resumes(cli, sqlite_url, tmp_path):
    cli.settings["db"] = sqlite_url
    (tmp_path / "log.txt").write_text("".join(f"query {number % 100}\n" for number in range(1_500_000)))
    with slow_learner(db := Database.open(sqlite_url, create=True)):
        learning = cli.start("learn", "log.txt", "--only", "keywords", stream__journal_mb=0)
        learning.wait_until(lambda: views(db)["query_volumes"])
        learning.kill()
    assert sum(views(db)["query_volumes"].values()) < 1_500_000
    cli("learn", "log.txt", "--only", "keywords")
    assert views(db)["query_volumes"] == {(f"query {number}",): 15_000 for number in range(100)}


def test_only_keywords_never_touches_a_ranking(cli, tmp_path):
    (tmp_path / "export.jsonl").write_text('{"query": "tent", "ad": "from-export", "count": 50}\n')
    (tmp_path / "site.jsonl").write_text('{"query": "tent", "ad": "from-site"}\n')
    (tmp_path / "more.jsonl").write_text('{"query": "stove"}\n')
    cli("learn", "export.jsonl", "more.jsonl", "--only", "keywords", stream__journal_mb=0)
    cli("learn", "site.jsonl")
    assert [ad["ad"] for ad in cli.json("ads", "tent")["ads"]] == ["from-site"]
    assert cli.json("status")["clicks"] == 51


def test_again_counts_a_log_with_ids_once_more(cli, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"query": "tent", "id": 1}\n' * 2 + '{"query_id": 1, "ad": "a", "id": 1}\n')
    for again in ((), ("--again",)):
        done = cli("learn", "log.jsonl", "--only", "keywords", "--json", "--prefix", "idle.", *again)
        assert json.loads(done.stdout) == {"searches": 1, "clicks": 1, "rejected": 0}
        assert "Left out 1 event whose" in done.stderr


def test_logs_that_outgrow_the_journal_are_learnt_whole(cli, tmp_path):
    for name in "abc":
        (tmp_path / f"{name}.jsonl").write_text(json.dumps({"query": "tent", "ad": name}))
    done = cli("learn", "a.jsonl", "b.jsonl", "c.jsonl", stream__journal_mb=0)
    assert {ad["ad"] for ad in cli.json("ads", "tent")["ads"]} == set("abc")
    assert "rebuilds" not in done.stderr


def test_learn_leaves_the_folding_to_a_running_worker(live, sqlite_url, tmp_path):
    live.settings["db"] = sqlite_url
    live.worker("--role", "ingest").wait_for_log("Holding the lease on fold")
    events = write_log(tmp_path / "log.jsonl", 100)
    assert live.json("learn", "log.jsonl", "--only", "keywords")["searches"] == 100
    assert views(Database.open(sqlite_url)) == expected_views(events)


@pytest.mark.parametrize("arguments", [("status",), ("ads", "tent"), ("keywords", "tent")])
def test_asking_before_anything_was_learnt_says_what_to_do_and_makes_nothing(cli, arguments):
    assert "adtide learn" in cli(*arguments, status=1).stderr
    assert not cli.home.exists()


def test_an_empty_ranking_and_an_unknown_user_are_explained(cli):
    cli("learn", "-", stdin="query\nred tent\n")
    asked = cli("ads", "red", "tent")
    assert ("red tent" in asked.stdout, "no click has been learnt" in asked.stderr) == (True, True)
    assert "check its spelling" in cli("forget", "nobody").stderr
