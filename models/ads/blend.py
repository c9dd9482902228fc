"""The blend's weights, and its scores. One hidden layer crosses the features of an ad with those of the ask."""

from typing import NamedTuple

import numpy as np

from models.ads.candidates import FEATURES, Candidates, log_softmax
from models.ads.evidence import ASK_FEATURES
from models.ads.rows import Floats

HIDDEN = 64

_LEEWAY = 10
_FIRST_DIRECT = {"promise": 3.0, "personal_log": 0.5}
# These stay zero until a cLSTM or a catalogue arrives, and must not arrive as noise.
_LATE = ("clstm_known", "local_log", "local_root", "personal_log", "personal_root", "text_cover", "keyword")


class Blend(NamedTuple):
    """score = relu(ad @ crossing + ask @ ask_crossing + bias) @ output + ad @ direct."""

    crossing: Floats
    ask_crossing: Floats
    bias: Floats
    output: Floats
    direct: Floats

    @classmethod
    def untrained(cls, seed: int) -> "Blend":
        """It ranks by promise."""
        random = np.random.default_rng(abs(seed))
        crossing = random.normal(0, 0.1, (len(FEATURES), HIDDEN)) * ~np.isin(FEATURES, _LATE)[:, None]
        ask_crossing = random.normal(0, 0.15, (len(ASK_FEATURES), HIDDEN))
        direct = [_FIRST_DIRECT.get(name, 0) for name in FEATURES]
        parts = crossing, ask_crossing, np.zeros(HIDDEN), np.zeros(HIDDEN), direct
        return cls(*(np.array(part, np.float32) for part in parts))

    def log_shares(self, candidates: Candidates) -> Floats:
        """The logarithm of each candidate's share of the ask's clicks; minus infinity for padding.

        An ad without a click is outside the blend's experience, and takes its share of the promise instead.
        """
        clicked = candidates.clicked
        promised = log_softmax(np.where(candidates.real, np.log(candidates.evidence["promise"] + 1e-7), -np.inf))
        left = np.exp(promised).sum(axis=1, where=clicked, keepdims=True).clip(1e-30)
        scores, _ = self.forward(candidates.features, candidates.ask_features)
        learnt = log_softmax(np.where(clicked, scores, -np.inf))
        learnt = log_softmax(np.where(clicked, learnt.clip(*_bounds(candidates)), -np.inf))
        return np.where(clicked, learnt + np.log(left), promised)

    def forward(self, features: Floats, ask_features: Floats) -> tuple[Floats, Floats]:
        """The scores (asks, ads), and the hidden layer (asks x ads, HIDDEN)."""
        asks, ads, _ = features.shape
        flat = features.reshape(asks * ads, -1)
        hidden = flat @ self.crossing
        hidden.reshape(asks, ads, -1)[:] += (ask_features @ self.ask_crossing + self.bias)[:, None]
        np.maximum(hidden, 0, out=hidden)
        return (hidden @ self.output + flat @ self.direct).reshape(asks, ads), hidden

    def gradient(self, features: Floats, ask_features: Floats, offsets: Floats, weights: Floats) -> "Blend":
        """Of the weighted mean of -log softmax(scores + offsets)[0]: each ask's first ad is the clicked one."""
        scores, hidden = self.forward(features, ask_features)
        shares = np.exp(log_softmax(scores + offsets))
        shares[:, 0] -= 1
        errors = np.asarray(shares * (weights / len(weights))[:, None], shares.dtype).ravel()
        flat = features.reshape(len(errors), -1)
        inner = (hidden > 0) * errors[:, None]
        by_ask = inner.reshape(*scores.shape, -1).sum(axis=1) * self.output
        return Blend(
            flat.T @ inner * self.output, ask_features.T @ by_ask, by_ask.sum(axis=0), errors @ hidden, errors @ flat
        )


def _bounds(candidates: Candidates) -> tuple[Floats, Floats]:
    """How far a log share may stray from the query's own votes. Past what it was taught, a network can say anything."""
    ad, votes = candidates.evidence, candidates.ask_evidence["query_votes"][:, None]
    least = np.minimum(ad["query_share"], ad["query_recent"]) ** 2 * votes / (2 * votes + _LEEWAY)
    most = _LEEWAY * ((ad["query_votes"] + 0.5) / (votes + 1) + ad["query_recent"] + ad["own_clicks"])
    return np.log(least + 1e-30), np.log(most)
