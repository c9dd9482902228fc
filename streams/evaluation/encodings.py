"""The paper's Figure 5: where the cLSTM puts the queries that led to a few ads."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.clstm.model import Clstm

_ADS = 7
_QUERIES_PER_AD = 15


class QueryMap(NamedTuple):
    ads: list[str]
    points: list[NDArray[np.float32]]
    """For each ad, a row of two coordinates for each of its queries."""


def query_map(model: Clstm, clicks: pl.DataFrame) -> QueryMap:
    """Takes the ads that most queries lead to, and lays their queries' encodings on two principal axes."""
    pairs = clicks.group_by("query", "ad", maintain_order=True).agg(pl.col("count").sum())
    favourites = pairs.sort("count", descending=True, maintain_order=True).unique(
        "query", keep="first", maintain_order=True
    )
    by_ad = favourites.group_by("ad", maintain_order=True).agg(pl.col("query").head(_QUERIES_PER_AD), queries=pl.len())
    chosen = by_ad.sort("queries", descending=True, maintain_order=True).head(_ADS)
    queries = chosen["query"].explode().to_list()
    encodings = model.score([None] * len(queries), queries).local.encodings
    encodings /= np.linalg.norm(encodings, axis=1, keepdims=True)
    axes, lengths, _ = np.linalg.svd(encodings - encodings.mean(axis=0), full_matrices=False)
    points = np.pad(axes * lengths, ((0, 0), (0, 1)))[:, :2]  # a single query has only one axis
    return QueryMap(chosen["ad"].to_list(), np.split(points, chosen["query"].list.len().cum_sum()[:-1].to_list()))
