"""From each method's ranks to the figures that are printed."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

from models import metrics
from models.metrics import Ranks
from streams.evaluation.holdout import Holdout
from streams.evaluation.options import CUTOFFS, TOP, Method

UNRANKED = -1
"""In place of a rank: this method cannot be judged on this click."""


class Row(msgspec.Struct):
    """One method's figures. A margin is half a 95% confidence interval, with users as the independent draws."""

    method: str
    clicks: int
    accuracy: dict[int, float]
    accuracy_margin: dict[int, float | None]
    mrr: float
    mrr_margin: float | None
    gain: float | None
    """MRR less the count baseline's on the same clicks."""
    gain_margin: float | None


class Slice(msgspec.Struct):
    name: str
    clicks: int
    rows: list[Row]


class Table(NamedTuple):
    title: str
    headers: list[str]
    rows: list[list[str | float | None]]


class Evaluation(msgspec.Struct):
    split: str
    learnt_clicks: int
    slices: list[Slice]
    """All test clicks; then those of new and known queries and users, where there are any."""
    notes: list[str]

    def tables(self) -> list[Table]:
        """The paper's Table 1, and the MRR of each slice."""
        everything, *parts = self.slices
        main = Table(
            f"{everything.clicks:,} clicks ranked after learning {self.learnt_clicks:,} (split: {self.split})",
            ["Method", *(f"Acc@{k}" for k in CUTOFFS), f"MRR@{TOP}", "±", "Over counts", "±"],
            [[r.method, *r.accuracy.values(), r.mrr, r.mrr_margin, r.gain, r.gain_margin] for r in everything.rows],
        )
        found = {(part.name, row.method): (row.mrr, row.mrr_margin) for part in parts for row in part.rows}
        breakdown = Table(
            f"MRR@{TOP} by whether the query and the user had a click before the split",
            ["Method", *(header for part in parts for header in (f"{part.name} ({part.clicks:,})", "±"))],
            [
                [row.method, *(cell for part in parts for cell in found.get((part.name, row.method), (None, None)))]
                for row in everything.rows
            ],
        )
        return [main, breakdown]


def slices(holdout: Holdout, ranks: Mapping[str, Ranks]) -> list[Slice]:
    learnt, clicks = holdout.learnt_clicks, holdout.test_clicks
    query, user = (clicks[name].is_in(learnt[name].implode()).fill_null(False).to_numpy() for name in ("query", "user"))
    masks = {
        "All": query | ~query,
        "New queries": ~query,
        "Known queries": query,
        "New users": ~user,
        "Known users": user,
    }
    # Where users are not named, a query's clicks are the nearest thing to one draw.
    groups = (
        clicks.select(pl.coalesce("u" + pl.col("user"), "q" + pl.col("query")).rank("dense")).to_series().to_numpy()
    )
    weights = clicks["count"].to_numpy()

    def row(method: str, mask: NDArray[np.bool_]) -> Row:
        def estimate(values: NDArray[np.float64]) -> metrics.Estimate:
            return metrics.estimate(values[mask], groups[mask], weights[mask])

        accuracy = {k: estimate(metrics.accuracy(ranks[method], k)) for k in CUTOFFS}
        reciprocal = metrics.reciprocal(ranks[method])
        compared = method != Method.COUNTS and Method.COUNTS in ranks
        gain = estimate(reciprocal - metrics.reciprocal(ranks[Method.COUNTS])) if compared else (None, None)
        means, margins = {k: e.mean for k, e in accuracy.items()}, {k: e.margin for k, e in accuracy.items()}
        return Row(method, int(weights[mask].sum()), means, margins, *estimate(reciprocal), *gain)

    def rows(mask: NDArray[np.bool_]) -> list[Row]:
        judged = {method: mask & (places != UNRANKED) for method, places in ranks.items()}
        return [row(method, own) for method, own in judged.items() if own.any()]

    return [Slice(name, int(weights[mask].sum()), rows(mask)) for name, mask in masks.items() if mask.any()]
