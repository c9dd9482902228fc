"""When the cLSTM needs a fine-tune, and how good a version of it is."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from river import drift

from models import metrics
from models.clstm.model import Clstm

_TOP = 20


def reciprocal_ranks(model: Clstm, clicks: pl.DataFrame) -> NDArray[np.float64]:
    best = model.score(clicks["user"].to_list(), clicks["query"].to_list(), _TOP).personal.top
    return metrics.reciprocal(metrics.ranks(best.tolist(), model.ads.rows(clicks["ad"]).tolist()))


class Drift:
    """Watches one model's reciprocal ranks with river's ADWIN."""

    def __init__(self) -> None:
        self._detector = drift.ADWIN()
        self.detected = False
        """They have fallen."""

    def update(self, model: Clstm, clicks: pl.DataFrame) -> None:
        for value in reciprocal_ranks(model, clicks).tolist():
            before = self._detector.estimation
            self._detector.update(value)
            self.detected |= self._detector.drift_detected and self._detector.estimation < before
