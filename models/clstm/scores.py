"""Decodes the network's states into each ask's best ads, and into any ad's log-probability."""

from functools import cached_property

import numpy as np

from models.clstm.vocabulary import UNKNOWN, Floats, Rows

FLOOR = -20.0
"""The lowest log-probability reported, and that of an ad which the network does not score."""

_STATES_AT_ONCE = 128
_PAIRS_AT_ONCE = 512  # so that their vectors stay in the processor's cache
_GROUP = 16


class Head:
    """One head's answers to a batch of asks. The pass over all ads is made only if `top` or `log_probs` needs it."""

    def __init__(self, vectors: Floats, biases: Floats, states: Floats, own: Rows, top: int) -> None:
        self._vectors, self._biases = vectors, biases[:, 0]
        self._states, self._own = states, own
        self._top = min(top, len(vectors) - 1)

    @property
    def encodings(self) -> Floats:
        """(asks, cell size): the state that is decoded for each ask."""
        return self._states[self._own]

    @cached_property
    def top(self) -> Rows:
        """(asks, top) rows of `Clstm.ads`, best first; narrower if there are fewer ads."""
        return self._softmax[0][self._own]

    def logits(self, asks: Rows, ads: Rows) -> Floats:
        """The unnormalised score of ads[i], a row of `Clstm.ads`, for ask number asks[i]."""
        logits, states = self._biases[ads], self._own[asks]
        for start in range(0, len(ads), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            logits[part] += np.vecdot(self._vectors.take(ads[part], axis=0), self._states.take(states[part], axis=0))
        return logits

    def log_probs(self, asks: Rows, ads: Rows) -> Floats:
        """Like `logits`, but the logarithm of a probability, and never under `FLOOR`."""
        log_probs = (self.logits(asks, ads) - self._softmax[1][self._own[asks]]).clip(FLOOR, 0)
        log_probs[ads == UNKNOWN] = FLOOR
        return log_probs

    @cached_property
    def _softmax(self) -> tuple[Rows, Floats]:
        """For each state, the best ads and the logarithm of the softmax's denominator."""
        best = np.empty((len(self._states), self._top), np.int64)
        log_totals = np.empty(len(self._states), np.float32)
        for start in range(0, len(self._states), _STATES_AT_ONCE):
            part = slice(start, start + _STATES_AT_ONCE)
            logits = self._states[part] @ self._vectors.T
            logits += self._biases
            best[part] = _largest(logits[:, 1:], self._top) + 1
            peak = logits.max(axis=1)
            logits -= peak[:, None]
            log_totals[part] = peak + np.log(np.exp(logits, out=logits).sum(axis=1))
        return best, log_totals


def _largest(logits: Floats, top: int) -> Rows:
    """The columns of each row's `top` largest entries, largest first."""
    count, width = logits.shape
    groups = width // _GROUP
    if groups <= top:
        return np.argsort(-logits, axis=1)[:, :top]
    # Group g holds columns g, g + groups, and so on. The largest entries lie in the groups with the largest maxima,
    # or in the few columns left over.
    grouped = groups * _GROUP
    maxima = logits[:, :grouped].reshape(count, _GROUP, groups).max(axis=1)
    members = np.argpartition(-maxima, top, axis=1)[:, :top, None] + np.arange(0, grouped, groups)
    columns = np.hstack([members.reshape(count, -1), np.tile(np.arange(grouped, width), (count, 1))])
    rows = np.arange(count)[:, None]
    return columns[rows, np.argsort(-logits[rows, columns], axis=1)[:, :top]]
