import random

import polars as pl
import pytest

from models.errors import UserError
from streams.replay import pace


def frames(times, size):
    return pl.DataFrame({"ts": pl.Series(times, dtype=pl.Float64)}).with_row_index("row").iter_slices(size)


def test_a_shuffled_log_comes_out_in_time_order_in_bounded_slices(tmp_path, monkeypatch):
    monkeypatch.setattr(pace, "SLICE_EVENTS", 200)
    times = random.Random(1).choices([None, *range(300)], k=2_000)
    timeline = pace.in_time_order(frames(times, 150), tmp_path)
    slices = list(timeline.slices)
    assert timeline.events == len(times)
    assert max(map(len, slices)) < 300
    expected = sorted(range(len(times)), key=lambda row: -1 if times[row] is None else times[row])
    assert pl.concat(slices)["row"].to_list() == expected


def test_a_log_without_times_cannot_be_paced(tmp_path):
    with pytest.raises(UserError, match="have none"):
        pace.in_time_order(frames([None, None], 1), tmp_path)


class Clock:
    now = 0.0

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds


def test_each_event_is_released_when_it_is_due(monkeypatch):
    monkeypatch.setattr(pace, "time", clock := Clock())
    released = [clock.now for due in pace.paced(frames([None, 1000, 1000, 1060, 1600], 2), 60) for _ in due["row"]]
    assert released == pytest.approx([0, 0, 0, 1, 10], abs=0.03)
