"""Turns text into the network's inputs, and clicks into batches."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.clstm.network import Inputs
from models.clstm.vocabulary import Vocabulary

Rows = NDArray[np.int64]

_RUN = 8
"""Up to this many examples of a query go into one batch together, to share its encoding."""


class Queries:
    """Distinct queries as rows of the word table."""

    def __init__(self, queries: Sequence[Sequence[str]], words: Vocabulary) -> None:
        self._lengths = np.array([len(query) for query in queries], dtype=np.int64)
        self._starts = self._lengths.cumsum() - self._lengths
        self._words = words.rows(word for query in queries for word in query)

    def inputs(self, users: Rows, queries: Rows, device: torch.device) -> Inputs:
        """Pack the pairs (users[i], queries[i]), the latter being positions in this list."""
        distinct, slots = np.unique(queries, return_inverse=True)
        order = np.argsort(-self._lengths[distinct], kind="stable")
        longest_first = distinct[order]
        steps = np.arange(self._lengths[longest_first[0]])[:, None]
        going = steps < self._lengths[longest_first]  # (steps, Q)
        words = self._words[(self._starts[longest_first] + steps)[going]]
        return Inputs(
            words=torch.as_tensor(words, device=device),
            widths=going.sum(axis=1).tolist(),
            users=torch.as_tensor(users, device=device),
            queries=torch.as_tensor(order.argsort()[slots], device=device),
        )


class Batch(NamedTuple):
    """Inputs, the ad that each led to, and how much each counts."""

    inputs: Inputs
    ads: Tensor
    weights: Tensor


@dataclass(frozen=True)
class Examples:
    """Distinct (user, query, ad) triples, weighted by their clicks."""

    texts: Queries
    users: Rows
    queries: Rows
    ads: Rows
    weights: NDArray[np.float32]

    def __len__(self) -> int:
        return len(self.ads)

    def shuffled(self, random: np.random.Generator) -> Rows:
        """A random order in which a query's examples come in short runs."""
        order = np.lexsort((random.random(len(self)), self.queries))
        queries = self.queries[order]
        place = np.arange(len(self)) - np.searchsorted(queries, queries)
        runs = np.cumsum(place % _RUN == 0) - 1
        return order[np.argsort(random.random(len(self))[runs], kind="stable")]

    def batches(self, order: Rows, size: int, device: torch.device) -> Iterator[Batch]:
        """The examples in the given order, `size` at a time."""
        for start in range(0, len(order), size):
            chosen = order[start : start + size]
            yield Batch(
                self.texts.inputs(self.users[chosen], self.queries[chosen], device),
                torch.as_tensor(self.ads[chosen], device=device),
                torch.as_tensor(self.weights[chosen], device=device),
            )
