"""Learns the blend online, as a river estimator: a softmax over each click's candidates, stepped by river's Adam."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from river import base, optim

from models.ads.blend import Blend
from models.ads.candidates import Candidates
from models.ads.ring import Ring
from models.ads.rows import Floats, Ints

_BEST = 16
_SAMPLED = 15
_BATCH = 128
_REPLAYED = 4096
_ONLINE_RATE = (0.01, 0.001)
_FIT_RATE = 0.01
_FIT_ROUNDS = 10
_FULL_FIT = 20_000  # fewer lessons than this take smaller steps


class Lessons(NamedTuple):
    """Clicks, each with the features of its ad, then of the most promising others, then of a sample of the rest.

    `offsets` is the logarithm of how many candidates each stands for.
    """

    features: NDArray[np.float16]
    ask_features: Floats
    offsets: Floats
    weights: Floats

    @classmethod
    def of(cls, candidates: Candidates, clicked: Ints, weights: Floats, random: np.random.Generator) -> "Lessons":
        """Of the first asks, one for each click. A first click, or one on no candidate, teaches nothing."""
        asks, columns = np.nonzero((candidates.ads * candidates.clicked)[: len(clicked)] == clicked[:, None])
        real = candidates.clicked[asks]
        order = np.where(real, random.random(real.shape), 2)
        order[:, :_BEST] -= real[:, :_BEST]
        order[np.arange(len(asks)), columns] = -2
        chosen = np.argsort(order, axis=1)[:, : 1 + _BEST + _SAMPLED]
        order = np.take_along_axis(order, chosen, axis=1)
        sampled, count = (order >= 0) & (order < 2), real.sum(axis=1) - (order < 0).sum(axis=1)
        stands_for = np.log(count.clip(1) / sampled.sum(axis=1).clip(1))[:, None]
        offsets = np.where(order == 2, -np.inf, sampled * stands_for).astype(np.float32)
        features = candidates.features[asks[:, None], chosen].astype(np.float16)
        return cls(features, candidates.ask_features[asks], offsets, weights[asks])

    @classmethod
    def joined(cls, parts: Sequence["Lessons"]) -> "Lessons":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def at(self, places: Ints) -> "Lessons":
        return Lessons._make(array[places] for array in self)


class Blender(base.Estimator):
    """`blend` is a running average of the weights that are stepped, and is always finite."""

    def __init__(self, blend: Blend, steps: int = 0, seed: int = 0) -> None:
        self.blend, self.steps, self.seed = blend, steps, seed
        self._random = np.random.default_rng([abs(seed), steps])
        self._latest = Ring(_REPLAYED)
        self._restart()

    def learn_many(self, lessons: Lessons) -> None:
        """Takes a step for every half batch of new lessons, on a draw from the latest ones."""
        self._latest.add(lessons, np.ones(len(lessons.weights)))
        first, last = _ONLINE_RATE
        for drawn in self._latest.draws(_BATCH, self._random):
            self._step(Lessons(*drawn), max(first / np.sqrt(1 + self.steps / 50), last), average=0.2)

    def fit(self, lessons: Lessons) -> None:
        """Several rounds over the lessons of a log."""
        count = len(lessons.weights)
        order = np.concatenate([self._random.permutation(count) for _ in range(_FIT_ROUNDS)])
        batches = order[: len(order) // _BATCH * _BATCH].reshape(-1, _BATCH)
        rate = _FIT_RATE * min(count / _FULL_FIT, 1) ** 0.5
        for number, batch in enumerate(batches):
            self._step(lessons.at(batch), rate * (1 - number / len(batches)), average=min(1, 8 / len(batches)))

    def _step(self, lessons: Lessons, rate: float, average: float) -> None:
        gradient = self._stepped.gradient(lessons.features.astype(np.float32), *lessons[1:])
        for optimizer, weights, slope in zip(self._optimizers, self._stepped, gradient, strict=True):
            optimizer.lr = optim.schedulers.Constant(float(rate))
            optimizer.step(weights, slope)
        if all(np.isfinite(weights).all() for weights in self._stepped):
            pairs = zip(self.blend, self._stepped, strict=True)
            self.blend = Blend(*(old + np.float32(average) * (new - old) for old, new in pairs))
            self.steps += 1
        else:
            self._restart()

    def _restart(self) -> None:
        self._stepped = Blend(*(weights.copy() for weights in self.blend))
        self._optimizers = [optim.Adam() for _ in self.blend]
