"""An ask's candidate ads, and the features that the blend weighs them by."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from models.ads import contexts, histories, profiles, tallies
from models.ads.contexts import Contexts
from models.ads.evidence import AD_SCALES, ASK_FEATURES, NEVER, Sources, Stock, gather
from models.ads.profiles import Profiles
from models.ads.rows import Floats, Ints, Records, Shelf, ad_keys, load
from models.clstm.model import Clstm
from models.clstm.vocabulary import UNKNOWN

WIDTH = 80
"""The candidates that the blend scores for an ask."""

OPEN_STOCK = Stock(np.zeros(0, np.int64), np.zeros(0, np.bool_), unlisted=True)

_SCALES = {
    **AD_SCALES,
    **dict.fromkeys(["ad_users", "ad_pairs", "ad_clicks", "ad_hours"], 0.3),
    **dict.fromkeys(["word_votes_of_ad", "word_most_of_ad", "word_lift_of_ad"], 0.002),
}
FEATURES = (*_SCALES, "clstm_known", "local_log", "local_root", "personal_log", "personal_root")

_INVERSE_SCALES = np.array([1 / scale for scale in _SCALES.values()] + [0] * 5, np.float32)
_LOWEST_LOG = -12


class Voice:
    """A version of the cLSTM, as the blend hears it."""

    def __init__(self, model: Clstm, version: int) -> None:
        self.model, self.version = model, version
        keys = ad_keys(model.ads.names)
        self._rows = np.argsort(keys)
        self._keys = keys[self._rows]

    def rows(self, ads: Ints) -> Ints:
        places = np.searchsorted(self._keys, ads).clip(max=len(self._keys) - 1)
        return np.where(self._keys[places] == ads, self._rows[places], UNKNOWN)

    def log_shares(self, users: Sequence[str | None], queries: Sequence[str], rows: Ints) -> Floats:
        """(heads, asks, ads): a softmax over the candidates alone, which spares the pass over all ads."""
        known = rows != UNKNOWN
        logits = np.full((2, *rows.shape), -np.inf, np.float32)
        for head, scores in zip(logits, self.model.score(users, queries), strict=True):
            head[known] = scores.logits(np.nonzero(known)[0], rows[known])
        return log_softmax(logits)


class Candidates(NamedTuple):
    """Arrays of (asks, ads), but for those of the asks themselves. An ad of zero is padding."""

    ads: Ints
    evidence: Records
    features: Floats
    ask_evidence: Records
    ask_features: Floats
    profiles: Profiles
    profile_of: Ints

    @property
    def real(self) -> NDArray[np.bool_]:
        return np.not_equal(self.ads, 0)

    @property
    def clicked(self) -> NDArray[np.bool_]:
        """The ad has a click that has not decayed away."""
        return self.features[..., FEATURES.index("ad_pairs")] > 0


class Finder:
    """Finds candidates in the counts."""

    def __init__(self, shelf: Shelf, half_life: float) -> None:
        self._shelf, self._half_life = shelf, half_life
        self.stock = OPEN_STOCK
        self.voice: Voice | None = None

    def find(
        self, users: list[str | None], queries: list[str], now: int, given: Ints | None = None, width: int = WIDTH
    ) -> Candidates:
        """The `given` ads come first, in their columns. `now` is an event time: no answer depends on the wall clock."""
        words, keys = Contexts.of(queries)
        _, tally_of, tally_rows = load(self._shelf, keys, tallies.ENTRY)
        _, history_of, history_rows = load(self._shelf, histories.history_keys(users), histories.ENTRY)
        given = np.zeros((len(queries), 0), np.int64) if given is None else np.ascontiguousarray(given)
        sources = Sources(words, keys[:, contexts.QUERY].copy(), tally_rows, tally_of, history_rows, history_of, given)
        ads, evidence, about = gather(sources, self.stock, now, width)

        distinct, profile_of = np.unique(ads, return_inverse=True)
        found = Profiles.load(self._shelf, distinct)
        features = self._features(evidence, found, profile_of, now)
        if (voice := self.voice) is not None:
            rows = voice.rows(distinct)[profile_of]
            shares = np.maximum(voice.log_shares(users, queries, rows), _LOWEST_LOG)
            features[..., -5] = rows != UNKNOWN
            features[..., -4::2] = np.moveaxis(2 - shares * (2 / _LOWEST_LOG), 0, -1)
            features[..., -3::2] = np.moveaxis(2 * np.exp(shares / 2), 0, -1)
        ask_features = np.log1p(_matrix(about)[:, : len(ASK_FEATURES)].clip(0, NEVER)) / 3
        return Candidates(ads, evidence, features, about, ask_features, found, profile_of)

    def _features(self, evidence: Records, found: Profiles, profile_of: Ints, now: int) -> Floats:
        """Logarithms, so that the blend's sums are products and ratios of counts."""
        counts = found.counts_at(now, self._half_life)
        hours = np.where(counts[:, profiles.PAIRS] > 0, (now - found.totals["at"]) / 3600, NEVER).clip(0, NEVER)
        of_ad = np.column_stack([counts[:, : profiles.HITS], hours]).astype(np.float32)[profile_of]
        pairs = of_ad[..., profiles.PAIRS] + 3
        features = np.zeros((*evidence.shape, len(FEATURES)), np.float32)
        gathered = len(AD_SCALES)
        features[..., :gathered] = _matrix(evidence)[..., :gathered]
        features[..., gathered : gathered + 4] = of_ad
        features[..., gathered + 4] = evidence["word_votes"] / pairs
        features[..., gathered + 5] = evidence["word_most"] / pairs
        features[..., gathered + 6] = evidence["word_lift"] / np.sqrt(pairs)
        features *= _INVERSE_SCALES
        features += 1
        np.log(features, out=features)
        features /= 3
        return features


def log_softmax(logits: Floats) -> Floats:
    """Over the last axis, where minus infinity marks what is absent."""
    shifted = logits - logits.max(axis=-1, keepdims=True, initial=-1e30)
    return np.asarray(shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True).clip(1)))


def _matrix(records: Records) -> Floats:
    return records.view(np.float32).reshape(*records.shape, -1)
