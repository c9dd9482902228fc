import numpy as np
import pytest

from models import metrics


def test_a_missing_ad_scores_nothing():
    ranks = metrics.ranks([["a", "b"], ["a", "b"], ["a"], []], ["a", "b", "c", "a"])
    assert ranks.tolist() == [1, 2, 0, 0]
    assert metrics.reciprocal(ranks).tolist() == [1, 0.5, 0, 0]
    assert metrics.accuracy(ranks, 1).tolist() == [1, 0, 0, 0]
    assert metrics.accuracy(ranks, 2).tolist() == [1, 1, 0, 0]


def test_intervals_cover_the_truth_although_a_users_clicks_are_alike():
    random = np.random.default_rng(0)
    users = np.repeat(np.arange(40), 25)
    samples = (random.normal(size=40)[users] + random.normal(size=len(users)) for _ in range(500))
    covered = [abs(found.mean) < found.margin for found in (metrics.estimate(values, users) for values in samples)]
    assert np.mean(covered) == pytest.approx(0.95, abs=0.03)


def test_a_weight_counts_as_that_many_clicks():
    values, users, weights = np.array([1, 0, 0.5]), np.array([1, 2, 3]), np.array([3, 1, 2])
    repeated = metrics.estimate(values.repeat(weights), users.repeat(weights))
    assert metrics.estimate(values, users, weights) == pytest.approx(repeated)


def test_one_user_gives_no_interval():
    assert metrics.estimate(np.array([1.0, 0.0]), np.array([7, 7])) == (0.5, None)
