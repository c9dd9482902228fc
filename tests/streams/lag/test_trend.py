import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from storage.vitals.samples import Mark
from streams.lag.trend import Trend

LONG_AGO = 1e9


def stage(marks, since=None, running_for=LONG_AGO):
    """Marks two seconds apart, the last at time 1,000. `since` is in seconds before that."""
    times = range(1_002 - 2 * len(marks), 1_002, 2)
    trend = Trend([(time, Mark(*mark)) for time, mark in zip(times, marks, strict=True)], since and 1_000 - since)
    return trend.stage(15, running_for)


@pytest.mark.parametrize(
    ("marks", "since", "state"),
    [
        pytest.param([(5, 0)] * 30, None, "ok", id="idle"),
        pytest.param([(5, 0)] * 30 + [(5, 1)], 0.1, "ok", id="a trickle"),
        pytest.param([(n * 20_000, 9_000) for n in range(30)], 1, "ok", id="steady traffic"),
        pytest.param([(5, 0)] * 30 + [(5, 50_000)], 0.5, "lagging", id="a fresh burst"),
        pytest.param([(n * 1_000, 90_000 - n * 1_000) for n in range(30)], 100, "lagging", id="draining"),
        pytest.param([(n * 1_000, n * 1_000) for n in range(30)], 29, "lagging", id="overloaded"),
        pytest.param([(5, 0)] * 20 + [(5, 1)] * 10, 19, "stalled", id="one record stuck"),
        pytest.param([(5, 0)] * 10 + [(90, 0)] * 20 + [(5, 85)], 40, "lagging", id="gone back"),
        pytest.param([(5, 0)] * 30 + [(5, 1)], 9e5, "lagging", id="a producer's old timestamp"),
    ],
)
def test_the_state_follows_the_trend(marks, since, state):
    assert stage(marks, since).state == state


def test_a_worker_that_has_just_started_on_an_old_backlog_is_not_stalled():
    assert stage([(5, 900)] * 30, 500, running_for=3).state == "lagging"


def test_the_time_to_catch_up_is_the_lag_over_the_net_rate():
    found = stage([(n * 600, 10_000 - n * 400) for n in range(11)], 60)
    assert (found.rate_in, found.rate_out, found.lag, found.catch_up_seconds) == (100, 300, 6_000, 30)


def test_without_a_history_there_are_no_rates():
    found = stage([(0, 70)], 30, running_for=0)
    assert (found.seconds, found.rate_in, found.rate_out, found.catch_up_seconds) == (30, None, None, None)


@settings(derandomize=True, deadline=None)
@given(st.lists(st.tuples(st.integers(0, 10**6), st.integers(0, 10**6)), min_size=1), st.none() | st.floats(0.1, 1e6))
def test_ok_means_nothing_has_waited_long_and_no_lag_is_always_ok(marks, since):
    found = stage(marks, since)
    assert min(found.seconds, found.rate_in or 0, found.rate_out or 0, found.catch_up_seconds or 0) >= 0
    assert found.state != "ok" or found.seconds <= 5
    assert found.lag or found.state == "ok"
