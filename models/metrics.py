"""How good rankings are, when each has one right answer: the ad that was clicked."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Ranks = NDArray[np.int64]
"""The place of each clicked ad in its ranking, from 1; 0 where it is absent."""

_CONFIDENCE = 0.95


class Estimate(NamedTuple):
    mean: float
    margin: float | None
    """Half the width of the 95% confidence interval; None where one group is all there is."""


def ranks(rankings: Iterable[Sequence[str]], clicked: Iterable[str]) -> Ranks:
    places = (ranking.index(ad) + 1 if ad in ranking else 0 for ranking, ad in zip(rankings, clicked, strict=True))
    return np.fromiter(places, np.int64)


def reciprocal(ranks: Ranks) -> NDArray[np.float64]:
    """Each click's reciprocal rank; their mean is the MRR."""
    return (ranks > 0) / np.maximum(ranks, 1)


def accuracy(ranks: Ranks, k: int) -> NDArray[np.float64]:
    """1 for each click in the first `k` places, else 0; their mean is the accuracy at `k`."""
    return ((ranks > 0) & (ranks <= k)).astype(np.float64)


def estimate(values: NDArray[np.float64], groups: NDArray[Any], weights: NDArray[Any] | None = None) -> Estimate:
    """The mean of one or more values, with an interval that counts groups (users), not clicks, as independent."""
    from scipy.special import stdtrit

    shares = np.full(len(values), 1 / len(values)) if weights is None else weights / weights.sum()
    mean = float(shares @ values)
    residuals = np.bincount(np.unique(groups, return_inverse=True)[1], shares * (values - mean))
    if (count := len(residuals)) < 2:
        return Estimate(mean, None)
    error = np.sqrt(residuals @ residuals * count / (count - 1))
    return Estimate(mean, float(stdtrit(count - 1, (1 + _CONFIDENCE) / 2) * error))
