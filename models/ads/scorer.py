"""From asks to rankings: candidates, the blend's shares, click rates where they are known, and the reasons."""

from collections.abc import Sequence
from itertools import repeat
from typing import Literal

import numpy as np

from models.ads import tallies, weights
from models.ads.asks import CheckedAsk
from models.ads.candidates import WIDTH, Candidates, Finder
from models.ads.options import AdsOptions
from models.ads.rates import RateFeatures
from models.ads.rows import Floats, Ints, Kind, Records, Shelf, ad_keys, hashes, keys_for
from models.ads.weights import Weights
from models.answers import RankedAd, Ranking

# An ad's reason is the first whose evidence it has. A ranking's basis is that of its best-founded ad.
_REASONS: dict[str, tuple[str, Literal["query", "words", "popular"]]] = {
    "own_clicks": ("user-history", "query"),
    "query_votes": ("query-history", "query"),
    "keyword": ("keyword", "words"),
    "word_count": ("similar-queries", "words"),
    "like_best": ("similar-queries", "words"),
    "text_cover": ("ad-text", "words"),
    "user_clicks": ("user-interest", "popular"),
    "popular": ("popular", "popular"),
}
_NAMES, _BASES = np.array([*_REASONS.values(), ("no-evidence", "popular")], object).T

_ASKS_AT_ONCE = 128  # so that their features stay in the processor's cache


class Scorer:
    def __init__(self, shelf: Shelf, options: AdsOptions) -> None:
        self.shelf, self._seed = shelf, options.seed
        self.finder = Finder(shelf, options.half_life)
        self._row = b""
        self._weights = Weights.from_row(self._row, self._seed)

    def weights(self) -> Weights:
        """As they are on the shelf."""
        if (row := self.shelf.fetch([weights.KEY])[0]) is not self._row:
            self._weights, self._row = Weights.from_row(row, self._seed), row
        return self._weights

    def rank(self, asks: Sequence[CheckedAsk], top: int) -> list[Ranking]:
        """`top` does not cut a ranking of `candidates`."""
        parts = (asks[start : start + _ASKS_AT_ONCE] for start in range(0, len(asks), _ASKS_AT_ONCE))
        return [ranking for part in parts for ranking in self._rank(part, top)]

    def were_clicked(self, queries: Sequence[str]) -> list[bool]:
        rows = self.shelf.fetch(keys_for(hashes(queries), Kind.QUERY).tolist())
        return [bool(row and np.frombuffer(row, tallies.ENTRY, 1)["votes"][0]) for row in rows]

    def _rank(self, asks: Sequence[CheckedAsk], top: int) -> list[Ranking]:
        given = np.zeros((len(asks), max(len(ask.candidates or ()) for ask in asks)), np.int64)
        names: dict[int, str] = {}
        for row, ask in zip(given, asks, strict=True):
            if ask.candidates:
                row[: len(ask.candidates)] = keys = ad_keys(ask.candidates)
                names.update(zip(keys.tolist(), ask.candidates, strict=True))
        learnt, voice = self.weights(), self.finder.voice
        users, queries = [ask.user for ask in asks], [ask.query for ask in asks]
        found = self.finder.find(users, queries, learnt.now, given, max(WIDTH, top))
        scores = _scores(found, learnt)

        exact = np.array([ask.candidates is not None for ask in asks])
        wanted = found.real & (exact[:, None] == (np.arange(found.ads.shape[1]) < given.shape[1]))
        order = np.argsort(np.where(wanted, -scores, np.inf), axis=1, kind="stable")
        sizes = np.where(exact, wanted.sum(axis=1), wanted.sum(axis=1).clip(max=top))
        rows, places = np.nonzero(np.arange(order.shape[1]) < sizes[:, None])
        chosen = rows, order[rows, places]

        reasons = _reasons(found.evidence[chosen])
        ads = _ranked_ads(found, chosen, names, scores[chosen], reasons, rated=learnt.rated)
        bases = np.full(len(asks), len(_BASES) - 1)
        np.minimum.at(bases, rows, reasons)
        model, ends = voice.version if voice else None, sizes.cumsum().tolist()
        # An ad has no id only if its profile could not be fetched.
        return [
            Ranking(ask.query, ask.user, _BASES[basis], model, [ad for ad in ads[start:end] if ad.ad])
            for ask, basis, start, end in zip(asks, bases.tolist(), [0, *ends], ends, strict=False)
        ]


def _scores(found: Candidates, learnt: Weights) -> Floats:
    """Click rates once showings are known, since a share of the clicks favours whatever was shown most."""
    log_shares = learnt.blend.log_shares(found)
    return RateFeatures.of(found, log_shares).chances(learnt.rates) if learnt.rated else np.exp(log_shares)


def _reasons(evidence: Records) -> Ints:
    has = np.column_stack([*(evidence[name] > 0 for name in _REASONS), np.ones(len(evidence), np.bool_)])
    return np.asarray(has.argmax(axis=1))


def _ranked_ads(
    found: Candidates, chosen: tuple[Ints, Ints], names: dict[int, str], scores: Floats, reasons: Ints, *, rated: bool
) -> list[RankedAd]:
    keys = found.ads[chosen].tolist()
    for key, place in dict(zip(keys, found.profile_of[chosen].tolist(), strict=True)).items():
        if key not in names:
            names[key] = found.profiles.name(place)
    scale = 10 ** (3 - np.floor(np.log10(scores.clip(1e-18), dtype=np.float64)))  # four digits
    rounded = np.round(scores * scale) / scale
    chances = rounded.clip(max=1).tolist() if rated else repeat(None)
    return list(map(RankedAd, map(names.__getitem__, keys), rounded.tolist(), chances, _NAMES[reasons].tolist()))
