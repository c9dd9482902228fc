"""`adtide ads` and `adtide models`."""

import json

import pytest

from storage.database import Database
from streams.simulator import Simulator
from tests.streams.ads.site import SMALL, Site, clicks
from tests.streams.folding import feed


@pytest.fixture
def site(cli, sqlite_url):
    cli.settings["db"] = sqlite_url
    return Site(Database.open(sqlite_url, create=True))


def test_ads_prints_a_ranking_and_keeps_ids_as_text(cli, site):
    site.learn(clicks("red shoes", "[b]a\x1b[2J", 3) + clicks("red shoes", "b"))
    table = cli("ads", "Red  Shoes").stdout
    assert "[b]a\\x1b[2J" in table
    assert "query-history" in table
    answer = cli.json("ads", "red shoes", "--user", "ub0", "--top", 1)
    assert (answer["user"], answer["basis"], [ad["ad"] for ad in answer["ads"]]) == ("ub0", "query", ["b"])
    assert "is blank" in cli("ads", " ", status=1).stderr
    assert "either a query" in cli("ads", status=1).stderr


def test_a_batch_is_answered_line_for_line_whatever_is_wrong_with_some(cli, site):
    site.learn(clicks("tea", "a", 3) + clicks("tea", "7"))
    bad = ["{", "[]", '{"user": "u"}', '{"query": "a\\u0000"}', "[" * 100_000, json.dumps({"query": "x" * 2_000_000})]
    lines = ['\ufeff{"query": "tea"}', *bad, '{"query": "tea", "user": 5, "candidates": [7, "new"]}']
    done = cli("ads", "--batch", "-", stdin="\n".join(lines))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [[ad["ad"] for ad in answer["ads"]] for answer in answers] == [["a", "7"], *[[]] * 6, ["7", "new"]]
    assert [answer["error"].split(":")[0] for answer in answers[1:-1]] == [f"Line {n}" for n in range(2, 8)]
    assert "6 of 8 lines" in done.stderr
    assert "1 of 1 lines" in cli("ads", "--batch", "-", stdin="query,user", status=1).stderr


def test_a_blank_line_or_query_in_a_batch_gets_the_default_ranking(cli, site):
    site.learn(clicks("tea", "a"))
    answers = map(json.loads, cli("ads", "--batch", "-", stdin='{"query": " "}\n\n').stdout.splitlines())
    assert [(answer["basis"], answer["ads"][0]["ad"]) for answer in answers] == [("popular", "a")] * 2


def test_models_lists_rolls_back_and_pins(cli, site):
    assert "None has been trained" in cli("models", "pin", status=1).stderr
    for events in Simulator(1, SMALL).batches(2_000, 1_000):
        feed(site.db, site.fold, events)
        site.learner.settle()
    listed = cli.json("models")
    assert [(model["version"], model["state"]) for model in listed["models"]] == [(2, "live"), (1, None)]
    cli("models", "rollback")
    assert site.rank("shoes").model == 1
    assert "no earlier model" in cli("models", "rollback", status=1).stderr
    assert "are 2, 1" in cli("models", "pin", 9, status=1).stderr
    assert "pinned" in cli("models", "pin", 2).stdout
    assert [cli.json("models", "unpin")[key] for key in ("live", "pinned")] == [2, False]
