"""The counting kernels, held to slow and obvious sums."""

from collections import Counter

import numpy as np
import polars as pl
import pytest

from models.ads import histories, tallies
from models.ads.candidates import Finder
from models.ads.counts import Copy, Counts
from models.ads.rows import ad_keys
from tests.models.ads.shelves import MemoryShelf

DAY = 86_400
HALF_LIFE = 30.0 * DAY


def random_clicks(seed, size, *, users=None, ads=12, days=100):
    random = np.random.default_rng(seed)
    return pl.DataFrame(
        {
            "user": [f"u{random.integers(users)}" if users else None for _ in range(size)],
            "query": [" ".join(random.choice(list("abcdef"), random.integers(1, 4), False)) for _ in range(size)],
            "ad": [f"ad{number}" for number in random.integers(ads, size=size)],
            "at": 1 + random.integers(days * DAY, size=size),
            "count": random.integers(1, 4, size),
        },
        schema_overrides={"user": pl.String},
    ).with_columns(looked=1.0, fresh=True, rated=False)


def counted(*batches):
    shelf = MemoryShelf()
    for clicks in batches:
        Counts(shelf, HALF_LIFE).add(clicks)
    return shelf


def evidence(shelf, query, field, user=None):
    found = Finder(shelf, HALF_LIFE).find([user], [query], 100 * DAY)
    places = np.flatnonzero(found.real[0])
    values = {found.profiles.name(found.profile_of[0, place]): found.evidence[field][0, place] for place in places}
    return {ad: value for ad, value in values.items() if value}


def decayed(clicks):
    sums, latest = Counter(), clicks["at"].max()
    for ad, at, count in clicks.select("ad", "at", "count").iter_rows():
        sums[ad] += count * 0.5 ** ((latest - at) / HALF_LIFE)
    return dict(sums)


@pytest.mark.parametrize("seed", range(5))
def test_votes_are_decayed_sums_in_any_order_and_any_batches(seed):
    clicks = random_clicks(seed, 400)
    shelf = counted(*clicks.iter_slices(7 + 90 * seed))
    assert evidence(shelf, "a", "query_votes") == pytest.approx(decayed(clicks.filter(query="a")), rel=1e-4)
    with_word = clicks.filter(pl.col("query").str.contains("b"))
    assert evidence(shelf, "b unknown", "word_most") == pytest.approx(decayed(with_word), rel=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_a_history_holds_the_user_s_own_decayed_clicks(seed):
    clicks = random_clicks(seed, 400, users=3, ads=4)
    own = clicks.filter(user="u0", query="a")
    expected = {ad: decayed(part)[ad] for (ad,), part in own.group_by("ad")}
    shelf = counted(*clicks.iter_slices(50))
    assert evidence(shelf, "a", "own_clicks", "u0") == pytest.approx(expected, rel=1e-4)
    assert evidence(shelf, "a", "own_clicks", "a stranger") == {}


def test_rows_are_bounded_and_a_history_keeps_the_latest_clicks():
    clicks = random_clicks(0, 3_000, users=1, ads=2_000)
    shelf = counted(*clicks.iter_slices(500))
    history = np.frombuffer(shelf.pop(histories.history_keys(["u0"])[0]), histories.ENTRY)
    assert len(history) == histories.CAPACITY
    assert (np.diff(history["at"].astype(int)) >= 0).all()
    assert history["ad"][-1] == ad_keys(clicks.sort("at")["ad"].tail(1))[0]
    assert max(map(len, shelf.values())) == (tallies.CAPACITY + 1) * tallies.ENTRY.itemsize


def test_centuries_and_the_largest_counts_leave_every_feature_finite():
    clicks = random_clicks(1, 300, users=2, days=45_000).with_columns(pl.col("count") * 333_333_333)
    shelf = counted(clicks, clicks.with_columns(user=pl.lit(None, pl.String)))
    found = Finder(shelf, HALF_LIFE).find(["u0", None, None], ["a b", "", "?"], clicks["at"].max())
    assert np.isfinite(found.features).all()
    assert np.isfinite(found.ask_features).all()


def test_finding_candidates_changes_nothing_and_each_ask_stands_alone():
    shelf = counted(random_clicks(2, 300, users=5))
    before, finder = dict(shelf), Finder(shelf, HALF_LIFE)
    together = finder.find(["u1", "u2", None], ["a b", "c", "a b"], DAY)
    alone = finder.find([None], ["a b"], DAY)
    assert (together.features[2] == alone.features[0]).all()
    assert shelf == before


def test_indexing_an_ad_again_replaces_its_words():
    shelf = MemoryShelf()
    counts = Counts(shelf, HALF_LIFE)
    counts.index([Copy("a", "Red Shoes"), Copy("b", "", ["red hats"])])
    assert evidence(shelf, "red", "text_cover").keys() == {"a", "b"}
    assert evidence(shelf, "red hats", "keyword").keys() == {"b"}
    counts.index([Copy("a", "Blue Shoes"), Copy("b")])
    assert (evidence(shelf, "red hats", "text_cover"), evidence(shelf, "red hats", "keyword")) == ({}, {})
    assert evidence(shelf, "shoes", "text_cover").keys() == {"a"}
