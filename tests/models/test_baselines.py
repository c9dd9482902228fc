import numpy as np
import polars as pl
import pytest

from models.baselines.collaborative import CollaborativeFilter
from models.baselines.counts import CountBaseline
from models.baselines.hosvd import Hosvd
from tests.models.planted_clicks import accuracy, asks, planted_clicks

BASELINES = {
    "counts": CountBaseline,
    "cf-user": lambda clicks: CollaborativeFilter(clicks, "user"),
    "cf-query": lambda clicks: CollaborativeFilter(clicks, "query"),
    "hosvd": Hosvd,
}


def clicks_of(*rows):
    schema = {"user": pl.String, "query": pl.String, "ad": pl.String, "count": pl.Int64}
    return pl.DataFrame(rows, schema=schema, orient="row")


@pytest.mark.parametrize(("name", "top"), [("counts", 2), ("cf-user", 8), ("cf-query", 2), ("hosvd", 2)])
def test_each_finds_what_its_view_of_the_clicks_holds(name, top):
    assert accuracy(BASELINES[name](planted_clicks(4000)), planted_clicks(300, seed=1), top) > 0.99


@pytest.mark.parametrize("name", BASELINES)
def test_strangers_get_a_full_list(name):
    rankings = BASELINES[name](planted_clicks()).rank(asks((None, "never seen"), ("nobody", "?")), 10)
    assert [len(set(ranking)) for ranking in rankings] == [10, 10]


@pytest.mark.parametrize("name", BASELINES)
def test_one_anonymous_click_is_enough(name):
    assert BASELINES[name](clicks_of((None, "q", "a", 1))).rank(asks((None, "q"), ("u", "r")), 20) == [["a"], ["a"]]


def test_counts_back_off_from_the_pair_to_everyone():
    clicks = clicks_of(
        ("x", "other", "everyone", 9),
        ("u", "other", "user", 5),
        ("x", "shoes", "word", 4),
        ("x", "red shoes", "query", 3),
        ("u", "red shoes", "pair", 1),
    )
    assert CountBaseline(clicks).rank(asks(("u", "red shoes")), 5) == [["pair", "query", "word", "user", "everyone"]]


def test_a_filter_offers_what_a_like_user_clicked_before_what_is_popular():
    clicks = clicks_of(("u", "q", "a", 2), ("v", "q", "a", 2), ("v", "q", "b", 1), ("w", "q", "c", 50))
    assert CollaborativeFilter(clicks, "user").rank(asks(("u", "q")), 3) == [["a", "b", "c"]]


def test_hosvd_ranks_as_a_dense_decomposition_does():
    random = np.random.default_rng(0)
    counts = random.integers(1, 30, (5, 6, 7)) * (random.random((5, 6, 7)) < 0.6)
    dense = tensor = np.log1p(counts)
    for axis, rank in enumerate((3, 4, 5)):
        factor = np.linalg.svd(np.moveaxis(tensor, axis, 0).reshape(tensor.shape[axis], -1))[0][:, :rank]
        dense = np.moveaxis(np.tensordot(factor @ factor.T, dense, (1, axis)), 0, axis)

    clicks = clicks_of(*((*map(str, cell), int(count)) for cell, count in np.ndenumerate(counts) if count))
    pairs = asks(*((str(user), str(query)) for user, query in np.ndindex(5, 6)))
    expected = np.argsort(-dense.reshape(30, 7))[:, :3].astype(str).tolist()
    assert Hosvd(clicks, (3, 4, 5)).rank(pairs, 3) == expected
