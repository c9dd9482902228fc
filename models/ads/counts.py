"""Turns clicks, showings and the catalogue into rows of counts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from models.ads import contexts, histories, profiles, tallies
from models.ads.contexts import Contexts
from models.ads.histories import AD_TODAY, QUERY_TODAY, SAME_AD, SAME_QUERY, SAME_WORD
from models.ads.rows import Floats, Ints, Kind, Records, Shelf, ad_keys, hashes, keys_for
from models.text import normalise
from models.words import split_words

_HONEST_REPEATS = 3
"""Clicks a day by one user on one ad for one query that count in full towards its click rate."""

_HONEST_AD_CLICKS = 20
"""The same over all queries. Past it, the user's clicks on that ad soon count for nobody else."""

_AD_WORDS = 200


class Copy(NamedTuple):
    """What the catalogue says of an ad. Keywords are normalised."""

    ad: str
    text: str = ""
    keywords: Sequence[str] = ()


class Counts:
    """Events come as frames with `query`, `ad`, `count`, `at` (whole seconds) and `looked`, the chance that the ad's
    position is looked at. Clicks also have `user`, `fresh` (they may fade the recent votes) and `rated` (showings are
    being reported, so they count as hits).
    """

    def __init__(self, shelf: Shelf, half_life: float) -> None:
        self._shelf, self._half_life = shelf, half_life

    def add(self, clicks: pl.DataFrame, showings: pl.DataFrame | None = None) -> Floats:
        """Returns how many clicks each one counted as, after one user's excess was taken off."""
        updates = [] if showings is None or showings.is_empty() else [self._show(showings)]
        credit = np.zeros(0, np.float32)
        if not clicks.is_empty():
            clicked, credit = self._click(clicks)
            updates.append(clicked)
        if updates:
            tallies.add(self._shelf, np.concatenate(updates), self._half_life)
        return credit

    def index(self, copies: Sequence[Copy]) -> None:
        """Lets distinct ads be found by their words and keywords, in place of those that they had."""
        ads, names = _named(pl.Series([copy.ad for copy in copies], dtype=pl.String))
        term_keys = keys_for(hashes(copy.ad for copy in copies), Kind.AD_TERMS).tolist()
        old = [np.frombuffer(row, np.int64) for row in self._shelf.fetch(term_keys)]
        new = [_terms(copy) for copy in copies]
        lengths = np.array([len(terms) for terms in old + new])
        votes = np.concatenate([np.full(len(old), -1), 1 / np.sqrt(lengths[len(old) :])]).repeat(lengths)
        updates = _updates(np.concatenate(old + new), ad=np.tile(ads, 2).repeat(lengths), votes=votes, recent=1)
        tallies.add(self._shelf, updates, self._half_life)
        self._shelf.put({key: terms.tobytes() for key, terms in zip(term_keys, new, strict=True)})
        nothing = np.zeros((len(ads), profiles.COUNTS), np.float32)
        profiles.add(self._shelf, ads, names, np.full(len(ads), tallies.UNDATED), nothing, self._half_life)

    def _click(self, clicks: pl.DataFrame) -> tuple[Records, Floats]:
        ads, names = _named(clicks["ad"])
        words, keys = Contexts.of(clicks["query"].to_list())
        users = histories.history_keys(clicks["user"].to_list())
        at, count, looked, fresh, rated = (
            clicks[name].to_numpy()[:, None] for name in ("at", "count", "looked", "fresh", "rated")
        )
        entries = np.empty(len(ads), histories.ENTRY)
        entries["ad"], entries["query"], entries["words"] = ads, keys[:, contexts.QUERY], words
        entries["first"], entries["at"], entries["clicks"] = at.T, at.T, count.T
        repeats = histories.add(self._shelf, users, entries, self._half_life).astype(np.float64)

        named = users[:, None] != 0
        trust = (_HONEST_AD_CLICKS / repeats[:, [AD_TODAY]].clip(_HONEST_AD_CLICKS)) ** 3
        # A click in a position that is looked at half as often stands for two.
        votes = np.where(named, _votes(repeats + count) - _votes(repeats), count) * trust / looked
        today = repeats[:, [QUERY_TODAY]]
        credit = np.where(named, _credit(today + count) - _credit(today), count) * trust
        by_query, by_word, by_ad = votes[:, [SAME_QUERY]], votes[:, SAME_WORD:], votes[:, [SAME_AD]]
        counts = np.hstack([by_ad, by_query, credit, credit * rated, np.zeros_like(credit)], dtype=np.float32)
        profiles.add(self._shelf, ads, names, at[:, 0], counts, self._half_life)

        by_pair = np.maximum(by_word[:, contexts.LEFT], by_word[:, contexts.RIGHT])
        votes = np.hstack([by_query, by_word, by_pair, by_ad])
        hits = np.zeros_like(votes)
        hits[:, [contexts.QUERY, contexts.POPULAR]] = credit * rated
        focus = votes / np.count_nonzero(words, axis=1, keepdims=True).clip(1) ** 2
        counted = keys[:, : contexts.KEYWORD]
        updates = _updates(counted, at=at, ad=ads[:, None], votes=votes, recent=votes * fresh, focus=focus, hits=hits)
        return updates, credit[:, 0].astype(np.float32)

    def _show(self, showings: pl.DataFrame) -> Records:
        seen = (pl.col("count") * pl.col("looked")).sum()
        showings = showings.group_by("query", "ad", maintain_order=True).agg(pl.col("at").max(), seen=seen)
        ads, names = _named(showings["ad"])
        counts = np.zeros((len(ads), profiles.COUNTS), np.float32)
        at, counts[:, profiles.SEEN] = showings["at"].to_numpy(), showings["seen"].to_numpy()
        profiles.add(self._shelf, ads, names, at, counts, self._half_life)
        queries = keys_for(hashes(showings["query"]), Kind.QUERY)
        keys = np.stack([queries, keys_for(np.full(len(ads), contexts.EVERYTHING), Kind.POPULAR)])
        return _updates(keys, at=at, ad=ads, seen=counts[:, profiles.SEEN])


def _votes(clicks: np.ndarray) -> np.ndarray:
    """A user's nth click on an ad weighs about n^-1.5, so that any number of them make under 2.4 votes."""
    return np.asarray((1 - (1 + 2 * clicks) ** -0.5) / (1 - 3**-0.5))


def _credit(clicks: np.ndarray) -> np.ndarray:
    """Clicks count in full up to `_HONEST_REPEATS`, and never reach twice that."""
    return np.where(clicks <= _HONEST_REPEATS, clicks, _HONEST_REPEATS * (2 - _HONEST_REPEATS / clicks.clip(1)))


def _named(ads: pl.Series) -> tuple[Ints, dict[int, str]]:
    names = ads.unique().to_list()
    keys = ad_keys(names)
    return ads.replace_strict(names, keys).to_numpy(), dict(zip(keys.tolist(), names, strict=True))


def _updates(keys: Ints, **fields: np.ndarray | int) -> Records:
    """An update for each key that is not zero, row by row. The fields are broadcast to the keys."""
    wanted = keys != 0
    updates = np.zeros(np.count_nonzero(wanted), tallies.UPDATE)
    for name, values in {"key": keys, **fields}.items():
        updates[name] = np.broadcast_to(values, keys.shape)[wanted]
    return updates


def _terms(copy: Copy) -> Ints:
    """The keys of the tallies that list the ad."""
    words = dict.fromkeys(word for text in (normalise(copy.text), *copy.keywords) for word in split_words(text))
    by_word = np.append(hashes(list(words)[:_AD_WORDS]), contexts.EVERYTHING)
    return np.append(
        keys_for(by_word, Kind.AD_WORD), keys_for(hashes(filter(None, set(copy.keywords))), Kind.AD_KEYWORD)
    )
