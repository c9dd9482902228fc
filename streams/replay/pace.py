"""Replay in event time: sorting a log that may not fit in memory, and releasing its events when they are due."""

import time
from collections.abc import Iterable, Iterator
from itertools import pairwise
from math import inf
from pathlib import Path
from typing import NamedTuple

import polars as pl

from models.errors import UserError

SLICE_EVENTS = 200_000
_SAMPLES_A_SLICE = 100
_SHORTEST_WAIT, _LONGEST_WAIT = 0.02, 0.5

_TIME = pl.col("_time")


class Timeline(NamedTuple):
    events: int
    slices: Iterator[pl.DataFrame]
    """In time order. Undated events come first, and events of one instant stay in the order that they came in."""


def in_time_order(frames: Iterable[pl.DataFrame], scratch: Path) -> Timeline:
    """Writes each frame to `scratch` as a sorted run, and reads the runs back a span of time after another."""
    step = max(1, SLICE_EVENTS // _SAMPLES_A_SLICE)
    runs: list[Path] = []
    samples: list[float] = []
    events, dated = 0, False
    for frame in filter(len, frames):
        run = frame.with_columns(_time=pl.col("ts").fill_null(-1)).sort(_TIME, maintain_order=True)
        runs.append(scratch / f"{len(runs)}.parquet")
        run.write_parquet(runs[-1], compression="lz4", row_group_size=step)
        samples.extend(run["_time"].gather_every(step))
        events += len(run)
        dated |= run["_time"][-1] >= 0
    if events and not dated:
        raise UserError("--speed follows the events' times, and these have none. Leave it out.")
    bounds = [*sorted(set(sorted(samples)[::_SAMPLES_A_SLICE])), inf]
    spans = (pl.scan_parquet(runs, glob=False).filter(_TIME.is_between(*span, "left")) for span in pairwise(bounds))
    return Timeline(events, (span.sort(_TIME, maintain_order=True).drop("_time").collect() for span in spans))


def paced(slices: Iterable[pl.DataFrame], speed: float) -> Iterator[pl.DataFrame]:
    """Yields each event when it is due, `speed` times as fast as it happened; and an empty frame after each wait."""
    began, first = time.monotonic(), None
    for events in slices:
        undated = events["ts"].null_count()
        yield events.head(undated)
        events = events.slice(undated)
        while not events.is_empty():
            if first is None:
                began, first = time.monotonic(), events["ts"][0]
            now = first + (time.monotonic() - began) * speed
            due = events["ts"].search_sorted(now, side="right")
            yield events.head(due)
            events = events.slice(due)
            if not due:
                time.sleep(min(max((events["ts"][0] - now) / speed, _SHORTEST_WAIT), _LONGEST_WAIT))
