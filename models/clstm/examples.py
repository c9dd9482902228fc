"""Turns text into the network's inputs, and clicks into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.clstm.vocabulary import Floats, Rows, Vocabulary

_LENGTH_POWER = 0.35
"""The sum of a query's word vectors is divided by its length to this power: more words say more, but not n times."""

_RUN = 8
"""Up to this many examples of a query go into one batch together, to share its encoding."""


class Inputs(NamedTuple):
    """B pairs of user and query, with each of their Q distinct queries held once, longest first."""

    words: Rows
    """Every query's first word, then every second word, and so on."""
    widths: list[int]
    """How many queries have a first word, a second word, and so on."""
    word_scales: Floats
    """(Q, 1): what the shortcut multiplies the sum of each query's word vectors by."""
    users: Rows
    queries: Rows
    """(B,): which of the Q queries each user asked."""


class Queries:
    """Distinct queries, of one word or more, as rows of the word table."""

    def __init__(self, queries: Sequence[Sequence[str]], words: Vocabulary) -> None:
        self._lengths = np.array([len(query) for query in queries], dtype=np.int64)
        self._starts = self._lengths.cumsum() - self._lengths
        self._words = words.rows(word for query in queries for word in query)

    def inputs(self, users: Rows, queries: Rows) -> Inputs:
        """Packs the pairs (users[i], queries[i]), the latter being positions in this list."""
        distinct, slots = np.unique(queries, return_inverse=True)
        order = np.argsort(-self._lengths[distinct], kind="stable")
        starts, lengths = self._starts[distinct[order]], self._lengths[distinct[order]]
        steps = np.arange(lengths.max(initial=1))[:, None]
        going = steps < lengths  # (steps, Q)
        return Inputs(
            words=self._words[(starts + steps)[going]],
            widths=going.sum(axis=1).tolist(),
            word_scales=(lengths[:, None] ** -_LENGTH_POWER).astype(np.float32),
            users=users,
            queries=order.argsort()[slots],
        )


class Batch(NamedTuple):
    """Inputs, the ad that each led to, and how much each counts."""

    inputs: Inputs
    ads: Rows
    weights: Floats


@dataclass(frozen=True)
class Examples:
    """Distinct (user, query, ad) triples, weighted by their clicks."""

    texts: Queries
    users: Rows
    queries: Rows
    ads: Rows
    weights: Floats

    def __len__(self) -> int:
        return len(self.ads)

    def shuffled(self, random: np.random.Generator) -> Rows:
        """A random order in which a query's examples come in short runs."""
        order = np.lexsort((random.random(len(self)), self.queries))
        queries = self.queries[order]
        place = np.arange(len(self)) - np.searchsorted(queries, queries)
        runs = np.cumsum(place % _RUN == 0) - 1
        return order[np.argsort(random.random(len(self))[runs], kind="stable")]

    def batches(self, order: Rows, size: int) -> Iterator[Batch]:
        """The examples in the given order, `size` at a time."""
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            yield Batch(
                self.texts.inputs(self.users[chosen], self.queries[chosen]), self.ads[chosen], self.weights[chosen]
            )
