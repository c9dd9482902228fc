"""Brings a log into time order, and holds some of its clicks out."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

from models.errors import UserError
from models.events import IS_CLICK
from streams.evaluation.options import EvaluationOptions, Split

_COUNTED_CLICK = IS_CLICK & (pl.col("count") > 0)


@dataclass(frozen=True)
class Holdout:
    """Events to learn from, and events whose clicks are to be ranked."""

    learnt: pl.DataFrame
    held: pl.DataFrame

    @property
    def learnt_clicks(self) -> pl.DataFrame:
        return clicks_of(self.learnt)

    @property
    def test_clicks(self) -> pl.DataFrame:
        return clicks_of(self.held)


def clicks_of(events: pl.DataFrame) -> pl.DataFrame:
    return events.filter(_COUNTED_CLICK)


def prepared(batches: Iterable[pl.DataFrame], options: EvaluationOptions) -> tuple[pl.DataFrame, int]:
    """The latest events of one or more batches, in time order and joined, and how many earlier ones were left out."""
    kept: list[pl.DataFrame] = []
    total = 0

    def latest() -> pl.DataFrame:
        return pl.concat(kept).sort("ts", maintain_order=True).tail(options.max_events).rechunk()

    for batch in batches:
        # Of the searches, `min_clicks` needs only those that a click can be joined to.
        needed = IS_CLICK | pl.coalesce("query_id", "id").is_not_null()
        kept.append(batch.filter(needed) if options.min_clicks else batch)
        total += len(kept[-1])
        if sum(map(len, kept)) > 2 * options.max_events:
            kept = [latest()]
    events = _joined(latest())
    left_out = max(0, total - options.max_events)
    return _frequent(events, options.min_clicks) if options.min_clicks else events, left_out


def _joined(events: pl.DataFrame) -> pl.DataFrame:
    """The events without repeats, each click with its search's query and user, and its place in what was shown."""
    events = events.filter(pl.col("id").is_null() | pl.struct("id", IS_CLICK).is_first_distinct())
    searches = events.filter(~IS_CLICK).with_columns(pl.coalesce("query_id", "id"))
    facts = searches.group_by("query_id").agg(pl.col("query", "user").drop_nulls().first())
    both = events.join(facts, on="query_id", how="left", suffix="_search", maintain_order="left")
    places = (
        searches.select("query_id", ad="shown", place=pl.int_ranges(pl.col("shown").list.len()), first="position")
        .explode("ad", "place")
        .group_by("query_id", "ad")
        .agg(place=(pl.col("place") + pl.col("first").fill_null(1)).min().cast(pl.Int32))
    )
    return (
        both.join(places, on=["query_id", "ad"], how="left", maintain_order="left")
        .with_columns(
            pl.coalesce("query", "query_search"), pl.coalesce("user", "user_search"), pl.coalesce("position", "place")
        )
        .select(events.columns)
        .drop_nulls("query")
    )


def _frequent(events: pl.DataFrame, least: int) -> pl.DataFrame:
    """The clicks whose user, query and ad each have `least` clicks among those that are kept."""
    enough = pl.all_horizontal(pl.col("count").sum().over(name) >= least for name in ("user", "query", "ad"))
    clicks = clicks_of(events).drop_nulls("user")
    while len(kept := clicks.filter(enough)) < len(clicks):
        clicks = kept
    return clicks


def hold_out(events: pl.DataFrame, options: EvaluationOptions) -> Holdout:
    """Holds out the last events or, as the paper does, clicks at random."""
    if options.split is Split.TIME:
        cut = int(len(events) * (1 - options.test_share))
        holdout = Holdout(events[:cut], events[cut:])
    else:
        drawn = pl.Series(np.random.default_rng(options.seed).random(len(events)) < options.test_share)
        holdout = Holdout(events.filter(~(IS_CLICK & drawn)), events.filter(IS_CLICK & drawn))
    learnt, tested = len(holdout.learnt_clicks), len(holdout.test_clicks)
    if not learnt or not tested:
        raise UserError(f"The split leaves {learnt:,} clicks to learn and {tested:,} to rank; it needs some of each.")
    return holdout
