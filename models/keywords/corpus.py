"""The distinct queries that rivals and topics are learnt from: a bounded sample of the graph's."""

import polars as pl

from models.graph import SEARCHERS
from models.keywords.privacy import look_private
from models.words import word_lists

MAX_QUERY_WORDS = 12
MAX_QUERY_BYTES = 300

_SCHEMA = pl.Schema(
    {"words": pl.String(), "volume": pl.Int64(), "slow": pl.Float64()} | {name: pl.Int64() for name in SEARCHERS}
)


def volume(searches: pl.Expr, clicks: pl.Expr) -> pl.Expr:
    """A query known only from clicks takes its clicks as its volume."""
    return pl.when(searches > 0).then(searches).otherwise(clicks)


def usable(queries: pl.DataFrame) -> pl.DataFrame:
    """The graph's rows that could be keywords, with `words` and `volume` added. Longer ones are pasted text."""
    queries = queries.with_columns(volume=volume(pl.col("searches"), pl.col("clicks")))
    queries = queries.filter(pl.col("volume") > 0, pl.col("query").str.len_bytes() <= MAX_QUERY_BYTES)
    queries = queries.with_columns(words=word_lists(queries["query"]))
    return queries.filter(pl.col("words").list.len().is_between(1, MAX_QUERY_WORDS))


class Corpus:
    """Past `most` queries, those with the least recent traffic leave. The order of additions changes nothing."""

    def __init__(self, most: int) -> None:
        self._most = most
        self._parts = [_SCHEMA.to_frame()]

    def add(self, queries: pl.DataFrame) -> None:
        """Takes rows of `usable`."""
        queries = queries.filter(~look_private(queries["query"]))
        self._parts.append(queries.with_columns(pl.col("words").list.join(" ")).select(_SCHEMA.names()))
        if sum(part.height for part in self._parts) > 1.25 * self._most:
            self.queries()

    def queries(self) -> pl.DataFrame:
        """A row for each distinct run of `words`, which have a space between them."""
        if len(self._parts) > 1:
            rows = pl.concat(self._parts).sort("volume", maintain_order=True).unique("words", keep="last")
            if rows.height > self._most:
                # An undated query counts as if all its searches were as recent as any.
                recent = (pl.col("slow") - pl.col("volume").log()).max().fill_null(0)
                heat = pl.col("slow").fill_null(recent + pl.col("volume").log())
                rows = rows.top_k(self._most, by=[heat, pl.col("words").hash()])
            # Strings are views: without a copy, the queries that left would stay in memory.
            self._parts = [rows.sort("words").with_columns(pl.col("words") + "")]
        return self._parts[0]
