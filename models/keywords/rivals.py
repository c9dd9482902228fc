"""Finds a term's rivals: terms that are seldom typed with it, but with the same words and in the same way."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.keywords.contexts import Contexts
from models.keywords.sparse import row_of_entries, shares, strongest, strongest_product
from models.keywords.terms import ALONE, UNKNOWN, Flags, Floats, Ids, Terms

RIVALS = 50
_PATHS = 100
_HOSTS = 1_000
_CANDIDATES = 80
_ADVISERS = 10
_ADVICE = 4.0
_INSEPARABLE = 0.3


class Weights(NamedTuple):
    """A candidate's score is the exponential of its features, summed with these weights."""

    contexts: float = 2.0
    topics: float = 3.5
    places: float = 7.5
    alone: float = -0.4
    thin: float = -2.2
    typed_together: float = -2.5
    loose: float = -2.0
    akin: float = 1.5


WEIGHTS = Weights()


class RivalFinder:
    """Ranks rivals on one state of the graph, and remembers the work that terms share."""

    def __init__(
        self, terms: Terms, contexts: Contexts, volumes: NDArray[np.int64], eligible: Flags, topics: Floats | None
    ) -> None:
        """`volumes` are the queries', and `topics` has a unit row for each term."""
        self._terms, self._together, self._topics = terms, contexts.together, topics
        places = terms.places + 2 * terms.places[: terms.words].sum(axis=0) / max(terms.counts[: terms.words].sum(), 1)
        self._places = np.sqrt(places / places.sum(axis=1, keepdims=True)).astype(np.float32)
        is_alone = terms.found.place == ALONE
        alone = np.bincount(terms.found.term[is_alone], volumes[terms.found.query[is_alone]], len(terms.names))
        typical = np.median(volumes) if len(volumes) else 1
        self._alone = np.log((alone / typical + 0.5) / terms.counts).astype(np.float32)

        # Evidence counts in full from 6 queries in a corpus of 800, and from 30 in one of 300,000.
        thin = np.maximum(np.log(max(len(volumes), 1) ** 0.27 / terms.counts), 0)
        self._prior = (np.exp(thin * WEIGHTS.thin / WEIGHTS.contexts) * eligible).astype(np.float32)
        self._out = strongest(contexts.vectors, _PATHS)
        back = contexts.vectors.T.tocsr()
        back.data *= self._prior[back.indices]
        _keep_main_hosts(back)
        self._back = back
        self._scored = np.zeros(len(terms.names), np.bool_)
        self._nearest = csr_array((len(terms.names), len(terms.names)), dtype=np.float32)

    def rivals(self, seeds: Ids) -> csr_array:
        """A row of terms for each seed, best first. Its nearest terms vote too, which draws a market together."""
        advisers = shares(strongest(self._nearest_of(seeds), _ADVISERS))
        self._nearest_of(np.unique(advisers.indices))
        itself = csr_array((np.ones(len(seeds), np.float32), seeds, np.arange(len(seeds) + 1)), advisers.shape)
        votes = strongest_product(itself + _ADVICE * advisers, self._nearest, RIVALS)
        votes.data *= ~self._overlap(seeds[row_of_entries(votes)], votes.indices)[0]
        votes.eliminate_zeros()
        return votes

    def hosts(self, words: Ids, count: int) -> csr_array:
        """For each word, the terms that it is most typical company for."""
        return strongest(self._back[words], count)

    def _nearest_of(self, seeds: Ids) -> csr_array:
        new = seeds[~self._scored[seeds]]
        if len(new):
            rows = self._score(new)
            self._nearest += csr_array((rows.data, (new[row_of_entries(rows)], rows.indices)), self._nearest.shape)
            self._scored[new] = True
        return self._nearest[seeds]

    def _score(self, seeds: Ids) -> csr_array:
        """Two hops (seed, context, term) find the candidates, and their sum is a cosine."""
        found = strongest_product(self._out[seeds], self._back, _CANDIDATES)
        row, rival = row_of_entries(found), found.indices
        seed = seeds[row]
        nested, akin = self._overlap(seed, rival)
        together = self._typed_together(seeds, row, rival)
        score = WEIGHTS.contexts * np.log(found.data + 0.005 * self._prior[rival])
        score += WEIGHTS.places * np.log(np.einsum("ij,ij->i", self._places[seed], self._places[rival]))
        score += WEIGHTS.alone * np.abs(self._alone[seed] - self._alone[rival])
        score += WEIGHTS.loose * (self._terms.loose[rival] & ~akin)
        score += WEIGHTS.akin * (self._terms.loose[seed] & akin)
        score += WEIGHTS.typed_together * np.sqrt(together)
        if self._topics is not None:
            rivals = np.split(rival, found.indptr[1:-1])
            shared = [self._topics[each] @ self._topics[one] for one, each in zip(seeds, rivals, strict=True)]
            score += WEIGHTS.topics * np.log(np.concatenate(shared) + 0.1)
        found.data = np.exp(score) * (~nested & (together < _INSEPARABLE))
        return shares(strongest(found, RIVALS))

    def _typed_together(self, seeds: Ids, row: Ids, rival: Ids) -> Floats:
        """For each seed (by its row) and rival word: their edge, over the queries of the rarer one."""
        edges = np.zeros(len(rival), np.float32)
        if (is_word := rival < self._terms.words).any():
            edges[is_word] = self._together[seeds].sorted_indices()[row[is_word], rival[is_word]]
        edges /= np.minimum(self._terms.counts[seeds[row]], self._terms.counts[rival])
        return edges

    def _overlap(self, first: Ids, second: Ids) -> tuple[Flags, Flags]:
        """For pairs of terms: whether one holds all the other's words, and whether they share one in the same place."""
        nested, akin = first == second, first == second
        pairs = np.flatnonzero(np.maximum(first, second) >= self._terms.words)
        one, other = (self._terms.parts[terms[pairs]].T.copy() for terms in (first, second))
        shared = np.sum([(one == word).any(axis=0) & (word != UNKNOWN) for word in other], axis=0)
        nested[pairs] = shared >= np.minimum((one != UNKNOWN).sum(axis=0), (other != UNKNOWN).sum(axis=0))
        akin[pairs] = ((one == other) & (one != UNKNOWN)).any(axis=0)
        return nested, akin


def _keep_main_hosts(back: csr_array) -> None:
    """A context that much of the vocabulary shares costs the most and tells the least, so it keeps `_HOSTS` terms."""
    for context in np.flatnonzero(np.diff(back.indptr) > _HOSTS):
        weights = back.data[back.indptr[context] : back.indptr[context + 1]]
        weights[weights.argpartition(-_HOSTS)[:-_HOSTS]] = 0
    back.eliminate_zeros()
