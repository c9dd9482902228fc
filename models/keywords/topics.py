"""LightLDA on the graph's word documents, kept in step with a vocabulary that changes."""

from collections.abc import Iterator, Mapping
from itertools import count
from typing import Any, Self

import numpy as np
from numba.core.config import NUMBA_NUM_THREADS  # type: ignore[attr-defined]
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.keywords.terms import Floats
from models.lda.lightlda import LightLDA
from models.lda.splice import FRESH_VISITS

ALPHA = 0.1
BETA = 0.1
SWEEPS = 50
"""For a corpus that is mostly new. One that grows bit by bit needs twice as many visits for each token gained."""

_THREADS = NUMBA_NUM_THREADS  # the cores that this process may use, unless the variable says otherwise
_LEAST_VISITS = 30_000
_VISITS_AT_ONCE = 2_000_000
_SMOOTHING = 0.3


class Topics:
    """A term keeps its slot (its id in the sampler) for as long as it lives, while its id in the graph changes."""

    def __init__(self, model: LightLDA, slots: dict[str, int] | None = None) -> None:
        self.model = model
        self._slots = slots or {}
        self._ids = np.empty(0, np.int32)
        self._documents = csr_array((0, 0), dtype=np.int32)

    @classmethod
    def empty(cls, topics: int) -> Self:
        return cls(LightLDA(topics, alpha=ALPHA, beta=BETA, threads=_THREADS))

    def update(self, names: list[str], documents: csr_array) -> None:
        """Replaces the corpus. Row i of `documents` is about `names[i]`, and so is column i."""
        kept = {name: self._slots[name] for name in names if name in self._slots}
        taken = set(kept.values())
        left = sorted(set(self._slots.values()) - taken)
        if left:
            self.model.drop(left)
        free = (slot for slot in count() if slot not in taken)
        self._slots = {name: kept[name] if name in kept else next(free) for name in names}
        self._ids, self._documents = np.fromiter(self._slots.values(), np.int32, len(names)), documents
        by_slot = documents.data, self._ids[documents.indices], documents.indptr
        self.model.update(self._ids, csr_array(by_slot, shape=(len(names), int(self._ids.max(initial=0)) + 1)))

    def train(self) -> Iterator[float]:
        """Sweeps what changed, then the rest. It pauses now and then, and yields the sweeps done since."""
        tokens, changed = self.model.tokens, self.model.pending // FRESH_VISITS
        if 2 * changed > tokens:
            self.model.fit(SWEEPS)
            yield SWEEPS
            return
        visits = min(max(2 * SWEEPS * changed, _LEAST_VISITS), SWEEPS * tokens) if changed else 0
        for done in range(0, visits, _VISITS_AT_ONCE):
            budget = min(visits - done, _VISITS_AT_ONCE)
            self.model.sweep(budget)
            yield budget / tokens

    def word_counts(self) -> csr_array:
        """Tokens by the graph's word and by topic."""
        return self.model.word_topics(self._ids[: self._documents.shape[1]])

    def mixtures(self) -> Floats:
        """Each term's shares of the topics. One sample is noisy, so the topics of its words count as well."""
        words = self.word_counts().astype(np.float32).toarray()
        words *= _SMOOTHING / np.maximum(words.sum(axis=1, keepdims=True), 1)
        mixtures: Floats = self._documents.astype(np.float32) @ words
        sample = self.model.document_topics(self._ids).tocoo()
        mixtures[sample.coords] += sample.data
        mixtures /= np.maximum(mixtures.sum(axis=1, keepdims=True), 1)
        return mixtures

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        names = np.frombuffer("\n".join(self._slots).encode(), np.uint8)
        return self.model.to_arrays() | {"names": names, "slots": np.fromiter(self._slots.values(), np.int32)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        names = arrays["names"].tobytes().decode().split("\n") if len(arrays["slots"]) else []
        return cls(
            LightLDA.from_arrays(arrays, threads=_THREADS), dict(zip(names, arrays["slots"].tolist(), strict=True))
        )
