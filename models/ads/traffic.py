"""Events as the ads learner sees them: clicks, and showings of one ad each, at whole seconds."""

from typing import NamedTuple

import polars as pl

from models.ads.tallies import UNDATED
from models.ads.weights import Weights
from models.events import IS_CLICK

_FRESH_SECONDS = 86_400
_UNDATED_AGE = 365 * 86_400
_LEAST_WEIGHT = 0.3
_LAST_TIME = 2**32 - 1


def timed(events: pl.DataFrame, learnt: Weights) -> pl.DataFrame:
    """The events that rankings learn from, in time order, with `at` and `fresh`.

    An undated event takes the time of the latest click or, once there has been live traffic, that of a year before.
    An event from over a day before live traffic is not fresh: it is counted, but teaches no model and pushes nothing
    recent out.
    """
    at = pl.col("ts").cast(pl.Int64).clip(UNDATED + 1, _LAST_TIME)
    fresh = (at > learnt.live_at - _FRESH_SECONDS).fill_null(learnt.live_at == UNDATED)
    undated_at = learnt.now if learnt.live_at == UNDATED else max(learnt.now - _UNDATED_AGE, UNDATED + 1)
    timely = events.filter("ranks").with_columns(at=at.fill_null(undated_at), fresh=fresh)
    return timely.sort("at", maintain_order=True)


def clicks_of(events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(IS_CLICK & (pl.col("count") > 0))


def trusted(clicks: pl.DataFrame) -> pl.DataFrame:
    """Of clicks with a `weight`, those that the cLSTM may learn: one user's flood is left out."""
    return clicks.filter(pl.col("weight") > _LEAST_WEIGHT)


class Traffic(NamedTuple):
    clicks: pl.DataFrame
    showings: pl.DataFrame

    @classmethod
    def of(cls, events: pl.DataFrame) -> "Traffic":
        """Takes what `timed` gives."""
        columns = "user", "query", "ad", "position", "count", "at", "fresh", "backfill"
        shown, first = pl.col("shown"), pl.col("position").fill_null(1)
        showings = (
            events.filter(~IS_CLICK & (shown.list.len() > 0))
            .with_columns(pl.col("count").clip(1), ad=shown, position=pl.int_ranges(first, first + shown.list.len()))
            .select(columns)
            .explode("ad", "position")
            .filter(pl.col("ad").str.strip_chars() != "")
        )
        return cls(clicks_of(events).select(columns), showings)
