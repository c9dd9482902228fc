"""Collaborative filtering on (user, ad) or on (query, ad)."""

from typing import Literal

import numpy as np
import polars as pl
from scipy import sparse

from models.baselines.matrices import ASKS_AT_ONCE, Ads, Axis


class CollaborativeFilter:
    """Users (or queries) who clicked alike vote for their ads, each by a power of its cosine with the asker.

    The asker votes too: people click the same ads again, and a filter that hid those would be a straw man.
    """

    def __init__(self, clicks: pl.DataFrame, key: Literal["user", "query"], sharpness: float = 8.0) -> None:
        self._key, self._sharpness = key, sharpness
        self._keys, self._ads = Axis(clicks[key]), Ads(clicks)
        cells = self._keys.numbers(clicks[key]), self._ads.numbers(clicks["ad"])
        shape = self._keys.size, self._ads.size
        counts = sparse.csr_array((clicks["count"].cast(pl.Float64).to_numpy(), cells), shape=shape)
        lengths = np.sqrt(counts.power(2).sum(axis=1)).clip(min=1)
        self._unit_rows = sparse.diags_array(1 / lengths) @ counts
        self._unit_columns = self._unit_rows.T.tocsr()

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        askers, own = np.unique(self._keys.numbers(asks[self._key]), return_inverse=True)
        rankings = []
        for start in range(0, len(askers), ASKS_AT_ONCE):
            cosines = self._unit_rows[askers[start : start + ASKS_AT_ONCE]] @ self._unit_columns
            rankings += self._ads.best((cosines.power(self._sharpness) @ self._unit_rows).toarray(), top)
        return [rankings[asker] for asker in own]
