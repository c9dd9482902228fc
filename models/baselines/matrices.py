"""What the baselines that work on matrices share: numbering names, and turning scores into rankings."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

ASKS_AT_ONCE = 256


class Axis:
    """A column's distinct names, numbered from 0. One more number stands for a null or unknown name."""

    def __init__(self, column: pl.Series) -> None:
        self.names = column.drop_nulls().unique(maintain_order=True)
        self.unknown = len(self.names)
        self.size = self.unknown + 1

    def numbers(self, column: pl.Series) -> NDArray[np.int64]:
        numbered = self.names.to_frame("name").with_row_index("number")
        found = column.cast(pl.String).to_frame("name").join(numbered, on="name", how="left", maintain_order="left")
        return found["number"].fill_null(self.unknown).cast(pl.Int64).to_numpy()


class Ads(Axis):
    """The clicked ads. Popularity breaks ties, so that a baseline with nothing to say still gives a full list."""

    def __init__(self, clicks: pl.DataFrame) -> None:
        super().__init__(clicks["ad"])
        totals = np.bincount(self.numbers(clicks["ad"]), clicks["count"].to_numpy())
        self._shares = totals / totals.sum()

    def best(self, scores: NDArray[np.floating], top: int) -> list[list[str]]:
        """For each row of scores, the names of its `top` best ads."""
        losses = -(scores[:, : self.unknown] + 1e-9 * self._shares)
        top = min(top, self.unknown)
        best = np.argpartition(losses, top - 1, axis=1)[:, :top]
        best = np.take_along_axis(best, np.take_along_axis(losses, best, axis=1).argsort(axis=1), axis=1)
        rankings: list[list[str]] = self.names.gather(best.ravel()).reshape(best.shape).to_list()
        return rankings
