"""What a batch of events adds to the co-occurrence graph."""

from collections.abc import Iterator
from math import log
from typing import Any

import numpy as np
import numpy.typing as npt
import polars as pl

from models.events import IS_CLICK
from models.fingerprints import fingerprints
from models.words import word_lists

DECAY_SECONDS = {"fast": 3 * 86_400 / log(2), "slow": 30 * 86_400 / log(2)}
"""A query's `fast` and `slow` are log(sum(count * exp(ts / tau))) over its dated searches, with half-lives of 3 and 30
days. The sum is the same in any order; its decayed value at time t is exp(stored - t / tau)."""

SEARCHERS = ("searcher_1", "searcher_2", "searcher_3")
"""Fingerprints of up to three distinct users of a query."""

SOMEBODY = "\0"
"""Stands for every forgotten user, so that their queries do not pass for ones whose searchers are unknown."""

Places = npt.NDArray[np.uint32]
"""For each event, the number of its query's row."""

_FACTS = ("bid_on", "competition", "trend")
_PAIRS_AT_ONCE = 2_000_000


def updated_queries(events: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """The new rows of the events' queries, with what the events added as `new_searches` and `new_clicks`.

    `stored` has one row for each of those queries, null but for `query` where the graph lacks it.
    """
    places = stored[["query"]].with_row_index("place")
    place = events[["query"]].join(places, on="query", how="left", maintain_order="left")["place"].to_numpy()
    count, clicked = events["count"].to_numpy(), events["ad"].is_not_null().to_numpy()

    columns = {
        column.name: column
        for column in (*stored, *_decayed(events, place, stored), *_searchers(events, place, stored))
    }
    for name, chosen in (("searches", ~clicked), ("clicks", clicked)):
        added = np.zeros(stored.height, np.int64)
        np.add.at(added, place[chosen], count[chosen])
        columns |= {name: pl.Series(_filled(stored[name], 0) + added), f"new_{name}": pl.Series(added)}
    rows = pl.DataFrame(columns)
    for fact in _FACTS:
        if events[fact].null_count() < events.height:
            latest = pl.col(fact).any() if fact == "bid_on" else pl.col(fact).last().cast(pl.Float64).round(6)
            rows = rows.update(events.drop_nulls(fact).group_by("query").agg(latest), on="query")
    return rows


def new_clicks(events: pl.DataFrame) -> pl.DataFrame:
    """Columns `query`, `ad`, `clicks`, and how many of those are `unranked`: kept from the ads learner."""
    count = pl.col("count")
    clicks = events["query", "ad", "count", "ranks"].filter(IS_CLICK, count > 0)
    return clicks.group_by("query", "ad").agg(clicks=count.sum(), unranked=(count * ~pl.col("ranks")).sum())


def new_pairs(queries: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Columns `word_a`, `word_b` and `searches`, from `updated_queries`, in slices of bounded size."""
    searched = queries.filter(pl.col("new_searches") > 0)
    searched = searched.select(word=word_lists(searched["query"]), searches="new_searches")
    size = pl.col("word").list.len().cast(pl.Int64)
    searched = (
        searched.filter(size > 1).with_row_index("place").with_columns(part=(size**2).cum_sum() // _PAIRS_AT_ONCE)
    )
    for part in searched.partition_by("part", include_key=False):
        # Words become their rank, so that the join, the comparison and the grouping are all on integers.
        held = part.explode("word")
        words = held["word"].unique().sort()
        ranks = words.to_frame().with_row_index("word_a")
        held = held.join(ranks, on="word").select("place", "word_a", "searches").unique(["place", "word_a"])
        pairs = (
            held.lazy()
            .join(held.lazy().select("place", word_b="word_a"), on="place")
            .filter(pl.col("word_a") < pl.col("word_b"))
            .group_by("word_a", "word_b")
            .agg(pl.col("searches").sum())
            .sort("word_a", "word_b")
            .collect()
        )
        yield pairs.with_columns(word_a=words.gather(pairs["word_a"]), word_b=words.gather(pairs["word_b"]))


def _decayed(events: pl.DataFrame, place: Places, stored: pl.DataFrame) -> Iterator[pl.Series]:
    ts, count = events["ts"].to_numpy(), events["count"].to_numpy()
    dated = events["ad"].is_null().to_numpy() & (count > 0) & ~np.isnan(ts)
    for name, tau in DECAY_SECONDS.items():
        volume = _filled(stored[name], -np.inf)
        np.logaddexp.at(volume, place[dated], np.log(count[dated]) + ts[dated] / tau)
        yield pl.Series(name, np.where(np.isinf(volume), np.nan, volume), nan_to_null=True)


def _searchers(events: pl.DataFrame, place: Places, stored: pl.DataFrame) -> Iterator[pl.Series]:
    slots = np.stack([_filled(stored[name], 0) for name in SEARCHERS])  # 0 is an empty slot
    wanted = np.flatnonzero(events["user"].is_not_null().to_numpy() & (slots == 0).any(axis=0)[place])
    place, user = place[wanted], fingerprints(events["user"].gather(wanted))
    for name, slot in zip(SEARCHERS, slots, strict=True):
        fits = (slot[place] == 0) & (slots[:, place] != user).all(axis=0)
        slot[place[fits]] = user[fits]
        yield pl.Series(name, slot.copy()).scatter(np.flatnonzero(slot == 0), None)


def _filled(column: pl.Series, absent: float) -> npt.NDArray[Any]:
    return column.fill_null(absent).to_numpy(writable=True)
