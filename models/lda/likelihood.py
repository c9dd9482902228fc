"""The collapsed log-likelihood, log p(words, topics), by which any LDA sampler can be judged."""

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln


def log_likelihood(document_topics: csr_array, word_topics: csr_array, alpha: float, beta: float) -> float:
    """Griffiths and Steyvers' formula, from the two tables of counts.

    The vocabulary is the words that have tokens, so unused ids change nothing.
    """
    if not word_topics.nnz:
        return 0.0
    topics = word_topics.shape[1]
    vocabulary = int(np.count_nonzero(np.diff(word_topics.indptr)))
    return (
        _log_rising(alpha, document_topics.data)
        - _log_rising(topics * alpha, document_topics.sum(axis=1))
        + _log_rising(beta, word_topics.data)
        - _log_rising(vocabulary * beta, word_topics.sum(axis=0))
    )


def _log_rising(prior: float, counts: np.ndarray) -> float:
    """The sum of log(prior * (prior + 1) * ... * (prior + n - 1)) over the counts n."""
    times = np.bincount(counts)
    seen = np.flatnonzero(times)
    return float((times[seen] * (gammaln(prior + seen) - gammaln(prior))).sum())
