"""Learns the weights of `p_click` with river's logistic regression.

Every click is a positive and every showing a negative, clicked or not. The odds are then clicks over showings, so no
showing has to wait for its click, or be joined to it.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from river import linear_model, optim

from models.ads.rates import FIRST_WEIGHTS
from models.ads.ring import Ring
from models.ads.rows import Floats

_BATCH = 256
_REPLAYED = 16_384
_RATE = 0.01


class Calibrator:
    def __init__(self, weights: Floats, seed: int) -> None:
        self._model = linear_model.LogisticRegression(optim.Adam(_RATE), intercept_lr=0)
        self._model._weights.update(dict(zip(FIRST_WEIGHTS, weights.tolist(), strict=True)))  # river has no setter
        self._latest = Ring(_REPLAYED)
        self._random = np.random.default_rng(abs(seed))
        self.weights = weights

    def learn_many(self, features: Floats, clicked: NDArray[np.bool_], amounts: Floats) -> None:
        """A click's amount is the clicks that it stands for. A showing's is the clicks that are usual for it."""
        self._latest.add([features, clicked], amounts)
        for drawn, labels in self._latest.draws(_BATCH, self._random):
            self._model.learn_many(
                pl.DataFrame(drawn, list(FIRST_WEIGHTS), orient="row"), pl.Series(labels.astype(int))
            )
            stepped = np.array([self._model.weights[name] for name in FIRST_WEIGHTS], np.float32)
            if np.isfinite(stepped).all():
                self.weights = self.weights + (stepped - self.weights) / 10
