"""Holds showings back until clicks are known to be arriving, so that broken tracking teaches no failures."""

import numpy as np
import polars as pl

_MOST_HELD = 500_000
_UNBELIEVABLE = 20
"""A stretch that should have had this many clicks more than ten times those that ended it was a silence."""


class Silence:
    def __init__(self) -> None:
        self._held: list[pl.DataFrame] = []
        self._rows = 0

    def admit(self, showings: pl.DataFrame, clicks: pl.DataFrame, heard: int, rate: float) -> pl.DataFrame:
        """The showings, held ones included, that a click has now followed in good time.

        `heard` is the time of the latest earlier click, and `rate` the usual clicks for a showing.
        """
        if showings.height:
            self._held.append(showings)
            self._rows += showings.height
        while len(self._held) > 1 and self._rows > _MOST_HELD:
            self._rows -= self._held.pop(0).height
        if clicks.is_empty() or not self._held:
            return showings.clear()
        held = pl.concat(self._held, rechunk=True)
        ends, ending = (column.to_numpy() for column in clicks.group_by("at").agg(pl.col("count").sum()).sort("at"))
        at = held["at"].to_numpy()
        stretch, covered = np.searchsorted(ends, at), at <= heard
        expected = np.bincount(stretch, held["count"].to_numpy() * ~covered, len(ends) + 1)[:-1] * rate
        believed = np.append(expected <= _UNBELIEVABLE + 10 * ending, False)
        waiting = held.filter((stretch == len(ends)) & ~covered)
        self._held, self._rows = [waiting] if waiting.height else [], waiting.height
        return held.filter(believed[stretch] | covered)
