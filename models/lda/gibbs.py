"""Collapsed Gibbs sampling, the keyword paper's baseline: O(topics) a token."""

import numpy as np
from numba import njit
from numpy.typing import NDArray

from models.lda.layout import Corpus, Layout, count_topics


def gibbs_sweep(corpus: Corpus, alpha: float, beta: float, random: np.random.Generator) -> None:
    """Draws every token's topic once from its exact conditional."""
    tokens = corpus.by_document
    word_topics = count_topics(corpus.by_word, len(corpus.totals)).toarray()
    _sweep(tokens, word_topics, corpus.totals, alpha, beta, corpus.vocabulary * beta, random.random(len(tokens.topic)))
    corpus.by_word.topic[tokens.twin] = tokens.topic


@njit(cache=True, nogil=True, error_model="numpy")
def _sweep(
    tokens: Layout,
    word_topics: NDArray[np.int32],
    totals: NDArray[np.float64],
    alpha: float,
    beta: float,
    mass: float,
    luck: NDArray[np.float64],
) -> None:
    counts, cumulative = np.empty((2, len(totals)))
    for document in range(len(tokens.starts) - 1):
        held = range(tokens.starts[document], tokens.starts[document + 1])
        counts[:] = 0
        for token in held:
            counts[tokens.topic[token]] += 1
        for token in held:
            word, topic = tokens.column[token], np.int64(tokens.topic[token])
            counts[topic] -= 1
            word_topics[word, topic] -= 1
            totals[topic] -= 1
            total = 0.0
            for k in range(len(totals)):
                total += (counts[k] + alpha) * (word_topics[word, k] + beta) / (totals[k] + mass)
                cumulative[k] = total
            topic = np.int64(0)
            while cumulative[topic] < luck[token] * total:
                topic += 1
            counts[topic] += 1
            word_topics[word, topic] += 1
            totals[topic] += 1
            tokens.topic[token] = topic
