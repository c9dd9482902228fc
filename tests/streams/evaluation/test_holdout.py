import polars as pl
import pytest

from models.errors import UserError
from models.events import conform
from streams.evaluation.holdout import hold_out, prepared
from streams.evaluation.options import EvaluationOptions, Split
from streams.simulator import Simulator


def prepare(*rows, **options):
    return prepared([conform(pl.DataFrame(rows))], EvaluationOptions(**options))[0]


def test_a_long_log_in_any_order_leaves_its_latest_events_in_time_order():
    events = conform(pl.DataFrame({"query": "q", "ts": range(1000)}).sample(fraction=1, shuffle=True, seed=0))
    kept, left_out = prepared(events.iter_slices(30), EvaluationOptions(max_events=100))
    assert (kept["ts"].to_list(), left_out) == (list(range(900, 1000)), 900)


def test_a_click_takes_its_query_user_and_position_from_its_search():
    events = prepare(
        {"query": "shoes", "user": "u", "id": "s", "shown": ["a", "b"]},
        {"query_id": "s", "ad": "b"},
        {"query_id": "lost", "ad": "b"},
    )
    assert events.drop_nulls("ad").select("query", "user", "position").rows() == [("shoes", "u", 2)]


def test_a_repeated_id_counts_once_for_searches_and_once_for_clicks():
    search, click = {"query": "q", "id": "1"}, {"query": "q", "id": "1", "ad": "a"}
    assert prepare(search, click, search, click, {"query": "q"}, {"query": "q"})["ad"].to_list() == [
        None,
        "a",
        None,
        None,
    ]


def test_min_clicks_holds_for_what_is_left():
    rows = ["uqa", "uqa", "uqb", "vqb", "wra"]
    events = prepare({"query": "q"}, *({"user": u, "query": q, "ad": a} for u, q, a in rows), min_clicks=2)
    assert events.select("user", "query", "ad").rows() == [("u", "q", "a")] * 2


@pytest.mark.parametrize("split", Split)
def test_each_click_is_either_learnt_or_ranked(split):
    events = Simulator().events(2000)
    holdout = hold_out(events, EvaluationOptions(split=split, test_share=0.25))
    learnt, ranked = holdout.learnt_clicks, holdout.test_clicks
    assert sorted([*learnt["id"], *ranked["id"]]) == sorted(events.drop_nulls("ad")["id"])
    assert len(ranked) / (len(ranked) + len(learnt)) == pytest.approx(0.25, abs=0.05)
    assert (learnt["ts"].max() <= ranked["ts"].min()) == (split is Split.TIME)


def test_too_few_clicks_are_an_error():
    with pytest.raises(UserError, match="0 clicks to learn and 1 to rank"):
        hold_out(prepare({"query": "q", "ad": "a"}), EvaluationOptions())
