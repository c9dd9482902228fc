"""Finds a corpus's terms (its words, and the phrases that recur), and where each one occurs."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.keywords.profile import LONGEST_PHRASE, NAME_SHARE

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]
Flags = NDArray[np.bool_]

MAX_WORDS = 50_000
MAX_PHRASES = 20_000
UNKNOWN = -1
"""The id of a word that is too rare to learn from, and of what lies past the edge of a query."""

_PHRASE_LIFT = 20.0
_PHRASE_SHARE = 0.3
_FRAGMENT_SHARE = 0.7


@dataclass(frozen=True)
class Occurrences:
    """One entry for each time that a term stands in a query."""

    term: Ids
    query: Ids
    before: Ids
    """The word to its left."""
    after: Ids
    others: Ids
    """How many words of the query are not part of it."""
    place: NDArray[np.int8]
    """0 inside the query, 1 at its start, 2 at its end, 3 all of it."""


INSIDE, FIRST, LAST, ALONE = range(4)


@dataclass(frozen=True)
class Terms:
    """Words take the ids below `words`, and phrases the rest."""

    names: list[str]
    words: int
    parts: Ids
    """terms x LONGEST_PHRASE: the words of each, padded with UNKNOWN."""
    found: Occurrences
    counts: NDArray[np.int64]
    places: NDArray[np.int64]
    """terms x 4: occurrences by place."""
    stop: Flags
    """Words that say nothing about a market: of, for, www."""
    fragment: Flags
    """Terms that hardly occur outside one longer phrase: vuitton, angeles."""
    loose: Flags
    """Phrases that describe (running shoes) rather than name (louis vuitton)."""


def min_support(queries: int) -> int:
    """In how many distinct queries a term must stand before it can be anyone's rival."""
    return 2 if queries < 2_000 else 3 if queries < 50_000 else 5


def find_terms(queries: pl.Series) -> Terms:
    """The terms of distinct queries, each given as its words with a space between them."""
    text = _Text(queries)
    words = len(text.names)
    at = np.flatnonzero(text.word != UNKNOWN).astype(np.int32)
    found = [text.occurrences(text.word[at], at, 1)]
    word_counts = np.bincount(found[0].term, minlength=words)
    stop = _stop_words(text.names, found[0], word_counts, len(queries))

    parts = [np.arange(words, dtype=np.int32)[:, None]]
    grams, gram_counts, gram, total = parts[0], word_counts, found[0].term.astype(np.int64), words
    for size in range(2, LONGEST_PHRASE + 1):
        # Only a run of words that recurs can be the start of a longer one that does.
        following = text.following(at, size - 1)
        at, gram, following = (column[following != UNKNOWN] for column in (at, gram, following))
        keys, gram, counts = np.unique(gram * words + following, return_inverse=True, return_counts=True)
        heads, tails = np.divmod(keys, max(words, 1))
        grams = np.column_stack([grams[heads], tails.astype(np.int32)])
        recurs = counts >= min_support(len(queries))
        holds = recurs & ~stop[grams[:, 0]] & ~stop[tails]
        holds &= _cohere(counts, gram_counts[heads], word_counts[tails], len(text.word))
        kept = np.flatnonzero(holds)
        kept = kept[np.argsort(-counts[kept], kind="stable")[: MAX_PHRASES >> (size - 1)]]
        term = np.full(len(keys), UNKNOWN, np.int32)
        term[kept] = total + np.arange(len(kept))
        is_phrase = term[gram] != UNKNOWN
        found.append(text.occurrences(term[gram[is_phrase]], at[is_phrase], size))
        parts.append(grams[kept])
        at, gram, gram_counts, total = at[recurs[gram]], gram[recurs[gram]], counts, total + len(kept)

    names = text.names + [" ".join(text.names[word] for word in row) for part in parts[1:] for row in part.tolist()]
    padded = np.vstack([np.pad(p, ((0, 0), (0, LONGEST_PHRASE - p.shape[1])), constant_values=UNKNOWN) for p in parts])
    everywhere = Occurrences(*map(np.concatenate, zip(*(vars(each).values() for each in found), strict=True)))
    places = _places(everywhere, total)
    stop = np.pad(stop, (0, total - words))
    counts = places.sum(axis=1)
    loose = counts < NAME_SHARE * np.where(padded == UNKNOWN, np.inf, counts[padded]).min(axis=1)
    return Terms(names, words, padded, everywhere, counts, places, stop, _fragments(names, places), loose)


class _Text:
    """All the queries' words, end to end."""

    def __init__(self, queries: pl.Series) -> None:
        lists = queries.str.split(" ")
        tokens = lists.explode(empty_as_null=False).rename("word")
        known = tokens.value_counts().filter(pl.col("count") >= 2)
        known = known.sort("count", "word", descending=[True, False]).head(MAX_WORDS).with_row_index("id")
        ids = tokens.to_frame().join(known, on="word", how="left", maintain_order="left")["id"]
        lengths = lists.list.len().to_numpy().astype(np.int32)
        self.names: list[str] = known["word"].to_list()
        self.word: Ids = ids.cast(pl.Int32).fill_null(UNKNOWN).to_numpy()
        self._query = np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)
        self._end = np.repeat(lengths.cumsum(dtype=np.int32), lengths)
        self._start = self._end - lengths[self._query]

    def following(self, at: Ids, distance: int) -> Ids:
        """The word at this distance from each position, within the same query."""
        there = at + distance
        within = (there >= self._start[at]) & (there < self._end[at])
        return np.where(within, self.word.take(there, mode="clip"), np.int32(UNKNOWN))

    def occurrences(self, term: Ids, at: Ids, size: int) -> Occurrences:
        start, end = self._start[at], self._end[at]
        place = (FIRST * (at == start) + LAST * (at + size == end)).astype(np.int8)
        return Occurrences(
            term, self._query[at], self.following(at, -1), self.following(at, size), end - start - size, place
        )


def _places(found: Occurrences, terms: int) -> NDArray[np.int64]:
    return np.bincount(found.term * 4 + found.place, minlength=terms * 4).reshape(terms, 4)


def _cohere(counts: NDArray[np.int64], head: NDArray[np.int64], tail: NDArray[np.int64], tokens: int) -> Flags:
    """Whether runs of words are far commoner than chance or, like the product of one market, seldom apart."""
    return (counts * float(tokens) >= _PHRASE_LIFT * head * tail) | (counts >= _PHRASE_SHARE * np.maximum(head, tail))


def _stop_words(names: list[str], found: Occurrences, counts: NDArray[np.int64], queries: int) -> Flags:
    """Busy words that go with anything and avoid an edge of the query.

    Frequency alone would not do: in one market's export, the busiest word is the product.
    """
    everywhere = counts >= queries / 2
    share = _places(found, len(counts)) / np.maximum(counts, 1)[:, None]
    stop = np.zeros(len(counts), np.bool_)
    busy = (counts >= max(10, queries // 500)) & ~everywhere
    for word in np.flatnonzero(busy & (share[:, [FIRST, LAST]].min(axis=1) < 0.02)):
        own = np.flatnonzero(found.term == word)
        before, after = (
            np.bincount(side[own] + 1, minlength=len(counts) + 1)[1:] for side in (found.before, found.after)
        )
        habit = max(before[~everywhere].max(), after.max()) / counts[word]
        joins = share[word, INSIDE] > 0.85 and habit < 0.4
        frames = max(np.count_nonzero(before), np.count_nonzero(after)) > 1_000 and habit < 0.2
        # A big brand can open thousands of different queries too, but it is seldom as short as "www" or "the".
        stop[word] = joins or (frames and len(names[word].encode()) <= 3)
    return stop


def _fragments(names: list[str], places: NDArray[np.int64]) -> Flags:
    ids = {name: term for term, name in enumerate(names)}
    counts = places.sum(axis=1).tolist()
    fragment = np.zeros(len(names), np.bool_)
    for name, count in zip(names, counts, strict=True):
        words = name.split(" ")
        for size in range(1, len(words)):
            for start in range(len(words) - size + 1):
                part = ids.get(" ".join(words[start : start + size]))
                if part is not None and count >= _FRAGMENT_SHARE * counts[part]:
                    fragment[part] = True
    fragment[places[:, ALONE] > 0] = False
    return fragment
