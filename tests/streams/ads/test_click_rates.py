"""Learning from shown ads, against the simulator's true chances."""

import numpy as np
import polars as pl
import pytest

from models.events import IS_CLICK
from storage.ads import reports
from streams.simulator import Simulator
from tests.streams.ads.site import NOW, SMALL, clicks, predicted_and_true
from tests.streams.folding import feed


@pytest.mark.parametrize("offline", [False, True], ids=["streamed", "learnt"])
def test_p_click_is_calibrated_in_spite_of_position_bias(site, offline):
    simulator = Simulator(1, SMALL, shown=True, position_bias=1)
    if offline:
        feed(site.db, site.fold, simulator.events(25_000))
        site.learner.settle()
    else:
        site.learn(*simulator.batches(25_000, 1_000))
    predicted, true = predicted_and_true(site, simulator.world)
    assert np.corrcoef(predicted, true)[0, 1] > 0.9
    for third in np.array_split(np.argsort(predicted), 3):
        assert predicted[third].mean() == pytest.approx(true[third].mean(), rel=0.25)
    with site.db.read() as conn:
        assert reports.read(conn).learner.looks[:4] == pytest.approx([1, 1 / 2, 1 / 3, 1 / 4], abs=0.05)


def test_the_top_slot_does_not_feed_itself(site):
    """The ad that is nearly always on top gets more clicks than a better one below it."""
    random, events = np.random.default_rng(0), []
    for number in range(6000):
        shown = ["top", "filler", "better"] if number % 10 else ["better", "filler", "top"]
        search = {"query": "tea", "user": f"u{number}", "ts": NOW + number}
        events.append(search | {"shown": shown})
        for position, ad in enumerate(shown, 1):
            if random.random() < {"top": 0.2, "filler": 0.05, "better": 0.4}[ad] / position:
                events.append(search | {"ad": ad, "position": position})
    clicked = [event.get("ad") for event in events]
    assert clicked.count("top") > clicked.count("better")
    site.learn(*(events[start : start + 500] for start in range(0, len(events), 500)))
    assert site.ads("tea") == ["better", "top", "filler"]


def test_an_ad_that_is_shown_and_passed_over_falls_behind_one_with_fewer_clicks(site):
    showings = [
        {"query": "tea", "shown": [ad], "count": count, "ts": NOW} for ad, count in (("dull", 900), ("apt", 30))
    ]
    site.learn(showings + clicks("tea", "dull", 30) + clicks("tea", "apt", 12))
    assert site.ads("tea") == ["apt", "dull"]


def test_shown_ads_are_no_failures_while_clicks_are_silent(site):
    simulator = Simulator(1, SMALL, shown=True)
    site.learn(*simulator.batches(8_000, 1_000))
    before = predicted_and_true(site, simulator.world)[0].mean()
    site.learn(*(events.remove(IS_CLICK) for events in simulator.batches(30_000, 10_000)), simulator.events(200))
    assert predicted_and_true(site, simulator.world)[0].mean() == pytest.approx(before, rel=0.1)


def test_showings_count_when_their_clicks_are_only_late(site):
    simulator = Simulator(1, SMALL, shown=True)
    for events in simulator.batches(16_000, 2_000):
        site.learn(events.remove(IS_CLICK), events.filter(IS_CLICK))
    predicted, true = predicted_and_true(site, simulator.world)
    assert predicted.mean() == pytest.approx(true.mean(), rel=0.2)


@pytest.mark.parametrize("clicks_first", [False, True])
def test_a_log_s_searches_and_clicks_may_come_in_separate_runs(site, clicks_first):
    """Clicks that were counted before their showings give no rates, rather than wrong ones."""
    simulator = Simulator(1, SMALL, shown=True, position_bias=0.5)
    events = simulator.events(16_000).with_columns(backfill=True)
    events = events.filter(pl.col("ts") < events.filter(IS_CLICK)["ts"].max() // 1 - 1 + 2 * IS_CLICK)
    for is_click in (clicks_first, not clicks_first):
        feed(site.db, site.fold, events.filter(IS_CLICK if is_click else ~IS_CLICK))
        site.learner.settle()
        site.restart()
    predicted, true = predicted_and_true(site, simulator.world)
    if clicks_first:
        assert set(predicted) == {None}
    else:
        assert predicted.mean() == pytest.approx(true.mean(), rel=0.2)


def test_p_click_is_null_again_once_showings_stop(site):
    site.learn([{"query": "tea", "shown": ["a"], "ts": NOW}, *clicks("tea", "a")])
    assert 0 < site.rank("tea").ads[0].p_click <= 1
    site.learn(clicks("tea", "b", 5, NOW + 86_400))
    assert [(ranked.ad, ranked.p_click) for ranked in site.rank("tea").ads] == [("b", None), ("a", None)]


@pytest.mark.parametrize("shown", [False, True])
def test_rankings_follow_a_shift_in_demand_and_beat_the_count_baseline(site, shown):
    simulator = Simulator(3, SMALL, shown=shown)
    site.learn(*simulator.batches(12_000, 1_000))
    simulator.world.shift()
    site.learn(*simulator.batches(12_000, 500))
    world = simulator.world
    right = pl.Series([site.ads(query)[0] == world.best_ads(query)[0] for query in world.queries[:10]])
    assert right.sum() >= 7
    with site.db.read() as conn:
        report = reports.read(conn).learner
    assert report.mrr > report.baseline_mrr
    assert 0.5 < report.sampled_share <= 1
