"""Events as the ads learner sees them: clicks, and showings of one ad each, at whole seconds."""

from typing import NamedTuple

import polars as pl

from models.ads.tallies import UNDATED
from models.events import IS_CLICK

_FRESH_SECONDS = 86_400
_LAST_TIME = 2**32 - 1


def timed(events: pl.DataFrame, now: int) -> pl.DataFrame:
    """The events that rankings learn from, in time order, with `at` and `fresh`.

    An undated event takes the time `now`, of the latest click. One from over a day before that, or an undated one
    among dated ones, is not fresh: it is counted, but teaches the models nothing and pushes nothing recent out.
    """
    at = pl.col("ts").cast(pl.Int64).clip(UNDATED + 1, _LAST_TIME)
    fresh = (at > now - _FRESH_SECONDS).fill_null(now == UNDATED)
    timely = events.filter("ranks").with_columns(at=at.fill_null(now), fresh=fresh)
    return timely.sort("at", maintain_order=True)


def clicks_of(events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(IS_CLICK & (pl.col("count") > 0))


class Traffic(NamedTuple):
    clicks: pl.DataFrame
    showings: pl.DataFrame

    @classmethod
    def of(cls, events: pl.DataFrame) -> "Traffic":
        """Takes what `timed` gives."""
        columns = "user", "query", "ad", "position", "count", "at", "fresh"
        shown, first = pl.col("shown"), pl.col("position").fill_null(1)
        showings = (
            events.filter(~IS_CLICK & (shown.list.len() > 0))
            .with_columns(pl.col("count").clip(1), ad=shown, position=pl.int_ranges(first, first + shown.list.len()))
            .select(columns)
            .explode("ad", "position")
            .filter(pl.col("ad").str.strip_chars() != "")
        )
        return cls(clicks_of(events).select(columns), showings)
