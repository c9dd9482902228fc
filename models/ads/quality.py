"""Test-then-train quality: each sampled click is ranked before it is learnt."""

import numpy as np
from numpy.typing import NDArray

from models.ads.rows import Floats, Ints, Records

_TOP = 20
_WINDOW = 5_000
# The count baseline's back-off, on the same candidates and counts.
_BACK_OFF = ("own_clicks", "query_votes", "word_share", "user_clicks", "popular")


class Quality:
    """The MRR of about the last `_WINDOW` clicks."""

    def __init__(self) -> None:
        self._sums = np.zeros(4)

    def update(self, ads: Ints, evidence: Records, scores: Floats, clicked: Ints, among: int) -> None:
        """`among` is how many clicks these were sampled from."""
        is_clicked = ads == clicked[:, None]
        by_counts = np.lexsort([-evidence[name] for name in reversed(_BACK_OFF)])
        gains = (_reciprocal_ranks(is_clicked, order).sum() for order in (np.argsort(-scores), by_counts))
        self._sums = self._sums * np.exp(-len(clicked) / _WINDOW) + (*gains, len(clicked), among)

    def figures(self) -> tuple[float | None, float | None, float | None]:
        """The blend's MRR, the count baseline's, and the share of clicks that were sampled."""
        blend, baseline, clicks, among = self._sums.tolist()
        return (blend / clicks, baseline / clicks, clicks / among) if clicks else (None, None, None)


def _reciprocal_ranks(is_clicked: NDArray[np.bool_], order: Ints) -> NDArray[np.float64]:
    return np.asarray(np.take_along_axis(is_clicked, order[:, :_TOP], axis=1) @ (1 / np.arange(1, _TOP + 1)))
