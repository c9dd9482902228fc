import json

import numpy as np
import polars as pl
import pytest

from models.events import IS_CLICK, SCHEMA, totals
from streams.decode import decode_lines
from streams.simulator import Simulator, Sizes, to_json_lines
from streams.wire import LogLine


def most_clicked(events, query):
    return events.filter(IS_CLICK, query=query)["ad"].mode().item()


def test_a_seed_fixes_the_traffic():
    first, again, other = (Simulator(seed, novelty=0.1, shown=True).events(500) for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first["query"].head(50).equals(other["query"].head(50))


@pytest.mark.parametrize("searches", [0, 1, 500])
@pytest.mark.parametrize("shown", [False, True])
def test_its_json_decodes_to_the_same_events(searches, shown):
    events = Simulator(novelty=0.2, shown=shown).events(searches)
    text = to_json_lines(events)
    decoded = decode_lines(text.splitlines(), LogLine)
    assert events.schema == SCHEMA
    assert decoded.refusals == []
    assert decoded.events.equals(events)
    assert b"null" not in text


def test_ids_are_unique_time_runs_forward_and_clicks_follow_their_search():
    simulator = Simulator(shown=True)
    events = pl.concat(simulator.batches(2_500, size=1_000))
    assert totals(events) == (2_500, simulator.clicks)
    assert events["id"].is_unique().all()
    assert events["ts"].is_sorted()
    joined = events.filter(IS_CLICK).join(events.filter(~IS_CLICK), left_on="query_id", right_on="id")
    assert len(joined) == simulator.clicks
    assert joined["shown_right"].list.get(joined["position"] - 1).to_list() == joined["ad"].to_list()


@pytest.mark.parametrize("click_rate", [0, 0.11, 0.67])
def test_clicks_come_at_the_rate_asked_for(click_rate):
    searches, clicks = totals(Simulator(click_rate=click_rate, position_bias=1).events(30_000))
    assert clicks / searches == pytest.approx(click_rate, rel=0.07)


def test_the_best_ad_is_the_most_clicked_and_a_shift_changes_it():
    simulator = Simulator(sizes=Sizes(markets=2, queries=50))
    world, query = simulator.world, "running shoes"
    before = world.best_ads(query)[0]
    assert most_clicked(simulator.events(100_000), query) == before
    world.shift()
    assert most_clicked(simulator.events(100_000), query) == world.best_ads(query)[0] != before


def test_clicks_on_what_a_ranker_shows_follow_the_true_chances_and_the_position():
    simulator = Simulator(sizes=Sizes(markets=1, queries=1, users=1), shown=True, position_bias=1, slots=3)
    query = simulator.world.queries[0]
    ads = simulator.world.best_ads(query)
    simulator.ranker = lambda searches: [ads if number % 2 else [] for number in range(len(searches))]
    events = simulator.events(60_000)
    seen = np.array([len(events.filter(ad=ad)) for ad in ads]) / 30_000
    true = simulator.world.p_click(query, ads, "u0") * [1, 1 / 2, 1 / 3, 0, 0, 0]
    assert seen == pytest.approx(true, abs=0.01)


def test_users_differ_in_taste():
    world = Simulator().world
    assert len({world.best_ads("camera", f"u{user}")[0] for user in range(50)}) > 1


def test_rivals_never_meet_in_a_query_and_every_ad_is_in_the_catalogue():
    simulator = Simulator(sizes=Sizes(markets=12))
    brands = [brand for group in simulator.world.rivals() for brand in group]
    events = simulator.events(5_000)
    assert len(set(brands)) == 12 * 6
    assert {len(set(query.split()) & set(brands)) for query in events["query"].unique()} == {0, 1}
    assert set(events["ad"].drop_nulls()) <= set(simulator.world.catalogue())


def test_the_long_tail_never_repeats_and_keeps_its_truth():
    simulator = Simulator(novelty=1)
    searches = pl.concat(simulator.batches(6_000, size=2_000)).filter(~IS_CLICK)
    assert searches["query"].n_unique() == searches["user"].n_unique() == 6_000
    query = searches["query"][0]
    assert simulator.world.best_ads(query) == simulator.world.best_ads(query.rsplit(" ", 2)[0])


def test_the_command_prints_json_lines(cli):
    lines = [json.loads(line) for line in cli("simulate", 200, "--shown").stdout.splitlines()]
    assert sum("shown" in line for line in lines) == 200
    assert all("ad" in line for line in lines if "shown" not in line)
