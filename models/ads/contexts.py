"""The contexts that a query's clicks are counted in: the query itself, its words, their pairs, and all queries."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from models.ads.rows import Ints, Kind, hash_of, hashes, keys_for
from models.words import split_words

WORDS = 8
"""The distinct words of a query that count."""

# Neighbours, and further partners for the first words. A pair has no order.
LEFT, RIGHT = np.array([(a, b) for b in range(WORDS) for a in range(b) if b - a <= 2 or b <= 4]).T

# The columns of `Contexts.keys`. Clicks fill those before KEYWORD, and the catalogue the rest.
QUERY = 0
FIRST_WORD = 1
FIRST_PAIR = FIRST_WORD + WORDS
POPULAR = FIRST_PAIR + len(LEFT)
KEYWORD = POPULAR + 1
FIRST_AD_WORD = KEYWORD + 1
ANY_AD = FIRST_AD_WORD + WORDS

EVERYTHING = hash_of(" ")
"""Stands for all queries, or all words: it is neither."""

_KINDS = np.repeat(
    [Kind.QUERY, Kind.WORD, Kind.PAIR, Kind.POPULAR, Kind.AD_KEYWORD, Kind.AD_WORD],
    [1, WORDS, len(LEFT), 1, 1, WORDS + 1],
)


class Contexts(NamedTuple):
    """A row for each query. Words are hashes, and zeros pad."""

    words: Ints
    keys: Ints

    @classmethod
    def of(cls, queries: Sequence[str]) -> "Contexts":
        distinct: dict[str, int] = {}
        places = [distinct.setdefault(query, len(distinct)) for query in queries]
        words = np.array([_padded_words(query) for query in distinct], np.int64).reshape(-1, WORDS)
        whole, everything = hashes(distinct), np.full(len(distinct), EVERYTHING)
        pairs = words[:, LEFT] * words[:, RIGHT]
        keys = keys_for(np.column_stack([whole, words, pairs, everything, whole, words, everything]), _KINDS)
        return cls(words[places], keys[places])


def _padded_words(query: str) -> list[int]:
    return ([*map(hash_of, dict.fromkeys(split_words(query)))] + [0] * WORDS)[:WORDS]
