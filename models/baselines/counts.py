"""The count baseline: what a team would build in an afternoon."""

import polars as pl

from models.words import word_lists

_ADS_KEPT = 50
_WORD_PRIOR = 2  # clicks added to a word's total, so that a word clicked once is not certain


class CountBaseline:
    """The most clicked ads for this user's query; then for the query, its words, the user, and everyone."""

    def __init__(self, clicks: pl.DataFrame) -> None:
        clicks = clicks.select("user", "query", "ad", "count", everyone=pl.lit(True))
        self._by_pair = _most_clicked(clicks, "user", "query")
        self._by_query = _most_clicked(clicks, "query")
        self._by_word = _most_clicked(_with_words(clicks), "word")
        self._by_user = _most_clicked(clicks, "user")
        self._overall = _most_clicked(clicks, "everyone")

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        asks = asks.select("user", "query", everyone=pl.lit(True)).with_row_index("ask")
        by_words = (
            _look_up(_with_words(asks), self._by_word, "word")
            .group_by("ask", "ad", maintain_order=True)
            .agg(score=(pl.col("count") / (pl.col("total") + _WORD_PRIOR)).sum())
            .sort("score", descending=True, maintain_order=True)
        )
        steps = [
            _look_up(asks, self._by_pair, "user", "query"),
            _look_up(asks, self._by_query, "query"),
            by_words,
            _look_up(asks, self._by_user, "user"),
            _look_up(asks, self._overall, "everyone"),
        ]
        found = pl.concat(step.select("ask", "ad") for step in steps)
        best = dict(found.group_by("ask").agg(pl.col("ad").unique(maintain_order=True).head(top)).iter_rows())
        return [best.get(ask, []) for ask in range(len(asks))]


def _with_words(rows: pl.DataFrame) -> pl.DataFrame:
    words = word_lists(rows["query"]).list.unique().list.sort()
    return rows.with_columns(word=words).explode("word")


def _most_clicked(clicks: pl.DataFrame, *keys: str) -> pl.DataFrame:
    """For each key its best ads in order, with their clicks and the key's `total`."""
    return (
        clicks.group_by(*keys, "ad", maintain_order=True)
        .agg(pl.col("count").sum())
        .with_columns(total=pl.col("count").sum().over(keys))
        .sort("count", descending=True, maintain_order=True)
        .group_by(keys, maintain_order=True)
        .head(_ADS_KEPT)
    )


def _look_up(asks: pl.DataFrame, table: pl.DataFrame, *keys: str) -> pl.DataFrame:
    return asks.join(table, on=keys, maintain_order="left_right")
