"""`p_click`: the chance of a click in the top slot, as the usual rate times exp(features @ weights)."""

from typing import NamedTuple

import numpy as np

from models.ads import profiles
from models.ads.candidates import FEATURES, Candidates
from models.ads.rows import Floats

FIRST_WEIGHTS = {
    "rate": 1.0,
    "query_rate": 0.0,
    "ad_rate": 0.0,
    "share": 0.0,
    "query_trend": 0.1,
    "word_trend": 0.1,
    "own_clicks": 0.0,
    "user_clicks": 0.0,
    "taste": 0.0,
    "constant": 0.0,
}

_PRIOR_HITS = 3.0
_SLOTS = 4
_LOWEST_SHARE = -12


class RateFeatures(NamedTuple):
    usual: Floats
    """(asks, 1): the rate over all queries and ads."""
    features: Floats

    @classmethod
    def of(cls, candidates: Candidates, log_shares: Floats) -> "RateFeatures":
        """Each rate falls back on the wider one. An ad that the blend thinks little of starts from a lower rate."""
        ask, ad, log_shares = candidates.ask_evidence[:, None], candidates.evidence, log_shares.clip(_LOWEST_SHARE)
        totals = candidates.profiles.totals["counts"][candidates.profile_of]
        usual = usual_rate(ask["all_hits"], ask["all_seen"])
        of_query = _smoothed(ask["hits"], ask["seen"], usual)
        of_ad = _smoothed(totals[..., profiles.HITS], totals[..., profiles.SEEN], usual)
        prior = of_query * np.sqrt(np.minimum(_SLOTS * np.exp(log_shares), 1))
        personal, local = (candidates.features[..., FEATURES.index(name)] for name in ("personal_log", "local_log"))
        columns = np.broadcast_arrays(
            np.log(_smoothed(ad["hits"], ad["seen"], prior) / usual),
            np.log(of_query / usual),
            np.log(of_ad / usual) * _PRIOR_HITS / (_PRIOR_HITS + ad["seen"] * of_query),
            (log_shares + 2) / 3,
            np.log((ad["query_recent"] + 0.1) / (ad["hits"] / (ask["hits"] + 1) + 0.1)),
            np.log((ad["word_recent"] + 0.1) / (ad["word_share"] + 0.1)),
            np.log1p(ad["own_clicks"].clip(max=_PRIOR_HITS)),
            np.log1p(ad["user_clicks"].clip(max=30)),
            3 * (personal - local),
            np.float32(1),
        )
        return cls(usual, np.stack(columns, axis=-1, dtype=np.float32))

    def chances(self, weights: Floats) -> Floats:
        """It may pass 1, where it still orders."""
        return np.asarray(self.usual * np.exp(self.features @ weights))


def usual_rate(hits: Floats, seen: Floats) -> Floats:
    return (hits + 1) / (seen + 10)


def _smoothed(hits: Floats, seen: Floats, prior: Floats) -> Floats:
    return np.asarray((hits + _PRIOR_HITS) / (np.maximum(seen, hits) + _PRIOR_HITS / prior))
