"""LightLDA over a corpus that keeps changing."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array

from models.lda.layout import Indices, count_topics, lay_out
from models.lda.likelihood import log_likelihood
from models.lda.sampler import Sampler
from models.lda.splice import FRESH_VISITS, NO_TOPIC, Documents, splice

FIT_SWEEPS = 80
_BURN_IN_SHARE = 0.6
_BURN_IN_BETA = 0.6


class LightLDA:
    """An incremental topic model. Documents and words are small integers that the caller picks.

    Memory is about 21 bytes a token and 4 an id, whatever the number of topics or of updates.
    A topic keeps its number for the life of the model. One thread at a time may call it.

    >>> model = LightLDA(topics=2)
    >>> model.update([0, 1], csr_array([[9, 9, 0, 0], [0, 0, 9, 9]]))
    >>> model.fit()
    >>> sorted(model.document_topics().toarray().tolist())
    [[0, 18], [18, 0]]
    """

    def __init__(
        self,
        topics: int,
        *,
        alpha: float = 0.1,
        beta: float = 0.01,
        steps: tuple[int, int] = (6, 2),
        seed: int = 0,
        threads: int = 1,
    ) -> None:
        """A visit to a token makes `steps[0]` word proposals, then `steps[1]` document proposals."""
        if not 0 < topics < NO_TOPIC:
            raise ValueError(f"topics must be from 1 to {NO_TOPIC - 1}, not {topics}")
        if not all(0 < value < np.inf for value in (alpha, beta, *steps, threads)):
            raise ValueError("alpha, beta, steps and threads must be positive")
        self.topics = topics
        self.sampler = Sampler(float(alpha), float(beta), steps, threads)
        self._seed = seed
        self._clock = 0  # With the seed, it fixes the next random numbers.
        self._cursor = 0  # Where the background goes on.
        nothing = np.empty(0, np.uint32)
        self._hold(Documents(np.zeros(1, np.uint32), nothing, nothing.astype(np.uint16), nothing.astype(np.uint8)))

    @property
    def tokens(self) -> int:
        return len(self._owed)

    @property
    def pending(self) -> int:
        """The visits still owed to what changed: the budget with which `sweep` catches up."""
        return int(self._owed.sum())

    def update(self, documents: ArrayLike, counts: csr_array) -> None:
        """Adds or replaces documents: `counts[i, w]` is how often `documents[i]` holds word w.

        An empty row drops its document. Tokens that stay keep their topics. A call takes time in
        proportion to the whole corpus (about half a sweep), so pass changes in batches.
        """
        ids = np.asarray(documents, np.int64)
        if len(ids) != counts.shape[0] or len(np.unique(ids)) != len(ids) or (ids < 0).any():
            raise ValueError("each row of counts needs a document id of its own, from 0 up")
        if counts.dtype.kind not in "iu" or (counts.data < 0).any():
            raise ValueError("counts must be integers, from 0 up")
        if not len(ids):
            return
        if not counts.has_canonical_format:
            counts = counts.copy()
            counts.sum_duplicates()
        spliced = splice(self._documents(), ids, counts)
        new = np.flatnonzero(spliced.topic == NO_TOPIC)
        spliced.topic[new] = self._first_topics(spliced.words[new])
        self._hold(spliced)

    def drop(self, documents: ArrayLike) -> None:
        """Removes documents. Unknown ones are ignored."""
        ids = np.unique(np.asarray(documents, np.int64))
        ids = ids[ids < self._corpus.by_document.rows]
        self.update(ids, csr_array((len(ids), 1), dtype=np.int32))

    def sweep(self, budget: int) -> None:
        """Makes `budget` visits to tokens: to what changed first, then to the rest in turn."""
        while budget > 0 and len(due := np.flatnonzero(self._owed > 0)):
            if len(due) > budget:  # The newest first.
                due = np.sort(due[np.argsort(~self._owed[due], kind="stable")[:budget]])
            self._owed[due] -= 1
            twins = np.sort(self._corpus.by_document.twin[due])
            self.sampler.cycle(self._corpus, due.astype(np.uint32), twins, self._random())
            budget -= len(due)
        while budget > 0 and self.tokens:
            start = self._cursor % self.tokens
            self._cursor = min(start + budget, self.tokens)
            turn = np.arange(start, self._cursor, dtype=np.uint32)
            self.sampler.cycle(self._corpus, turn, turn, self._random())
            budget -= len(turn)

    def fit(self, sweeps: int = FIT_SWEEPS) -> None:
        """Visits every token `sweeps` times. Call it, rather than `sweep`, when most of the corpus is new."""
        is_new = 2 * np.count_nonzero(self._owed == FRESH_VISITS) > self.tokens
        samplers = self._burn_in(int(sweeps * _BURN_IN_SHARE)) if is_new else []
        everything = np.arange(self.tokens, dtype=np.uint32)
        for sampler in samplers + [self.sampler] * (sweeps - len(samplers)):
            sampler.cycle(self._corpus, everything, everything, self._random())
        self._owed -= np.minimum(self._owed, min(sweeps, FRESH_VISITS))

    def document_topics(self, documents: NDArray[np.integer] | None = None) -> csr_array:
        """Tokens by document (all ids, or these) and topic. Unknown documents have empty rows."""
        return count_topics(self._corpus.by_document, self.topics, documents)

    def word_topics(self, words: NDArray[np.integer] | None = None) -> csr_array:
        """Tokens by word (all ids, or these) and topic. Unknown words have empty rows."""
        return count_topics(self._corpus.by_word, self.topics, words)

    def log_likelihood(self) -> float:
        """log p(words, topics) of the whole corpus."""
        return log_likelihood(self.document_topics(), self.word_topics(), self.sampler.alpha, self.sampler.beta)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """A copy of the whole state, 7 bytes a token."""
        return {name: array.copy() for name, array in self._documents()._asdict().items()} | {
            "priors": np.array([self.sampler.alpha, self.sampler.beta]),
            "counters": np.array([self.topics, *self.sampler.steps, self._seed, self._clock, self._cursor]),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], *, threads: int = 1) -> Self:
        """The model that `to_arrays` saved. It goes on exactly as that one would have."""
        alpha, beta = arrays["priors"].tolist()
        topics, word_steps, document_steps, seed, clock, cursor = arrays["counters"].tolist()
        model = cls(topics, alpha=alpha, beta=beta, steps=(word_steps, document_steps), seed=seed, threads=threads)
        model._clock, model._cursor = clock, cursor
        model._hold(Documents(*(arrays[name].copy() for name in Documents._fields)))
        return model

    def _documents(self) -> Documents:
        starts, words, _, topic = self._corpus.by_document
        return Documents(starts, words, topic, self._owed)

    def _hold(self, documents: Documents) -> None:
        self._corpus = lay_out(documents.starts, documents.words, documents.topic, self.topics)
        self._owed = documents.owed

    def _random(self) -> np.random.Generator:
        self._clock += 1
        return np.random.default_rng([self._seed, self._clock])

    def _first_topics(self, words: Indices) -> NDArray[np.int64]:
        """Deals tokens out to the topics in equal shares, with each word's kept together.

        Gathering a word's tokens is the slowest part of converging from a uniform start.
        """
        random = self._random()
        counts = np.bincount(words)
        order = random.permutation(len(counts))
        before = np.empty_like(counts)
        before[order] = counts[order].cumsum() - counts[order]
        place = before[words] + counts[words] * random.random(len(words))
        share: NDArray[np.int64] = (place * (self.topics / max(1, len(words)))).astype(np.int64)
        return (share + int(random.integers(self.topics))) % self.topics

    def _burn_in(self, sweeps: int) -> list[Sampler]:
        """Priors that ease from the corpus's own scale to the real ones.

        A lower alpha makes short documents hold together, and a higher beta lets a word try more topics.
        """
        share, real = self.tokens / self.topics, self.sampler
        alpha = min(real.alpha, share / self._corpus.by_document.filled_rows)
        beta = max(real.beta, _BURN_IN_BETA * share / self._corpus.vocabulary)
        priors = np.geomspace([alpha, beta], [real.alpha, real.beta], sweeps, endpoint=False)
        return [real._replace(alpha=alpha, beta=beta) for alpha, beta in priors.tolist()]
