"""How often each position is looked at, relative to the top one.

In the position-based model, clicks(query, ad, position) ~ Poisson(showings x appeal(query, ad) x look(position)).
An ad that was shown in several positions for one query tells the looks apart from its appeal.
"""

import numpy as np
import polars as pl

from models.ads.rows import Floats

POSITIONS = 20
"""Later positions count as this one."""

FIRST_LOOKS = (np.arange(1, POSITIONS + 1) ** -0.5).astype(np.float32)

_LEAST_LOOK = 0.05  # so that no click stands for more than twenty
_CELLS = 50_000
_PRIOR_CLICKS = 3.0
_ROUNDS = 50
_CLICKS_PER_FIT = 500


class Positions:
    def __init__(self, looks: Floats) -> None:
        self.looks = self._prior = looks
        self._cells: list[pl.DataFrame] = []
        self._rows = self._clicks = 0

    def looked(self, positions: pl.Series) -> pl.Series:
        """The chance for each position, from 1. An unknown position counts as the top."""
        return pl.Series("looked", self.looks[positions.fill_null(1).clip(1, POSITIONS).to_numpy() - 1])

    def learn(self, clicks: pl.DataFrame, showings: pl.DataFrame) -> None:
        """Both have `query`, `ad`, `position` and `count`."""
        cell = pl.struct("query", "ad").hash().alias("pair"), pl.col("position").clip(1, POSITIONS).cast(pl.Int64) - 1
        count = pl.col("count").cast(pl.Float64)
        clicks = clicks.drop_nulls("position")
        self._cells += [clicks.select(*cell, clicks=count, shown=0.0), showings.select(*cell, clicks=0.0, shown=count)]
        self._clicks += clicks.height
        self._rows += clicks.height + showings.height
        if self._clicks >= _CLICKS_PER_FIT or self._rows >= _CELLS:
            latest_first = pl.concat(self._cells).reverse().group_by("pair", "position", maintain_order=True).sum()
            self._cells = [latest_first.head(_CELLS).reverse()]
            self._rows = self._clicks = 0
            self._fit(self._cells[0].filter(pl.col("shown") > 0))

    def _fit(self, cells: pl.DataFrame) -> None:
        cells = cells.filter(pl.len().over("pair") > 1, pl.col("clicks").sum().over("pair") > 0)
        if cells.is_empty():
            return
        pair = np.unique(cells["pair"].to_numpy(), return_inverse=True)[1]
        position, clicks, shown = (cells[name].to_numpy() for name in ("position", "clicks", "shown"))
        of_pair, of_position = np.bincount(pair, clicks), np.bincount(position, clicks, POSITIONS)
        looks = self.looks.astype(np.float64)
        for _ in range(_ROUNDS):
            appeal = of_pair / np.bincount(pair, shown * looks[position])
            expected = np.bincount(position, shown * appeal[pair], POSITIONS)
            looks = (of_position + _PRIOR_CLICKS) / (expected + _PRIOR_CLICKS / self._prior)
            looks /= looks[0]
        self.looks = looks.clip(_LEAST_LOOK, 1).astype(np.float32)
