"""LightLDA's Metropolis-Hastings steps, O(1) a token.

Leaving a token out of the counts, its topic k has the probability

    p(k) ~ (n_dk + alpha) * (n_wk + beta) / (n_k + V * beta).

The word proposal is the second factor: the topic of a random other token of the word or, for the
prior's share, any topic. That factor cancels from the acceptance ratio, which then needs only the
document's counts. The document proposal likewise needs only the word's. So a pass by document makes
word proposals, a pass by word makes document proposals, and one kernel does both: it counts the row
that it is in, and draws from the token's column.
"""

from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from models.lda.layout import Indices, Layout

TOKENS_PER_THREAD = 50_000
"""With less work than this, a thread costs more than it saves."""
_BLOCK = 256


class Priors(NamedTuple):
    """The priors, as a pass sees them."""

    row: float
    column: float
    vocabulary: float
    """V * beta."""


def resample(
    own: Layout,
    other: Layout,
    totals: NDArray[np.float64],
    tokens: Indices,
    priors: Priors,
    steps: int,
    random: np.random.Generator,
    threads: int,
) -> None:
    """Takes `steps` steps for each of `own`'s `tokens` (ascending), updating both layouts.

    A thread takes whole rows, and sees the other threads' moves only once the pass ends. Nothing
    races, so a seed and a number of threads fix the result.
    """
    threads = max(1, min(threads, len(tokens) // TOKENS_PER_THREAD))
    seeds = random.integers(2**63, size=threads, dtype=np.uint64)
    if threads == 1:
        _walk(own, other, totals, tokens, priors, steps, seeds[0])
        return

    def walk(share: Indices, seed: np.uint64) -> tuple[NDArray[np.uint16], NDArray[np.float64]]:
        topic, seen = other.topic.copy(), totals.copy()
        _walk(own, other._replace(topic=topic), seen, share, priors, steps, seed)
        topic ^= other.topic
        return topic, seen - totals

    even = tokens[np.arange(1, threads) * len(tokens) // threads]
    cuts = own.starts[own.starts.searchsorted(even)]
    with ThreadPoolExecutor(threads) as pool:
        moves = list(pool.map(walk, np.split(tokens, tokens.searchsorted(cuts)), seeds))
    for flipped, gained in moves:
        other.topic[:] ^= flipped
        totals += gained


@njit(cache=True, nogil=True, error_model="numpy")
def _walk(
    own: Layout,
    other: Layout,
    totals: NDArray[np.float64],
    tokens: Indices,
    priors: Priors,
    steps: int,
    state: np.uint64,
) -> None:
    topics = len(totals)
    counts = np.zeros(topics)
    row = first = last = 0
    for token in tokens:
        if token >= last:
            for gone in range(first, last):
                counts[own.topic[gone]] = 0
            while own.starts[row + 1] <= token:
                row += 1
            first, last = own.starts[row], own.starts[row + 1]
            for held in range(first, last):
                counts[own.topic[held]] += 1
        topic, twin = own.topic[token], own.twin[token]
        start = other.starts[own.column[token]]
        peers = np.int64(other.starts[own.column[token] + 1]) - start - 1
        counts[topic] -= 1
        totals[topic] -= 1
        for _ in range(steps):
            state += np.uint64(0x9E3779B97F4A7C15)
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            pick = (bits >> np.uint64(24)) * 2.0**-40 * (peers + topics * priors.column)
            luck = (bits & np.uint64(0xFFFFFF)) * 2.0**-24
            if pick < peers:
                peer = start + int(pick)
                proposal = other.topic[peer + (peer >= twin)]
            else:
                proposal = np.uint16(min(int((pick - peers) / priors.column), topics - 1))
            if luck * (counts[topic] + priors.row) * (totals[proposal] + priors.vocabulary) < (
                counts[proposal] + priors.row
            ) * (totals[topic] + priors.vocabulary):
                topic = proposal
        counts[topic] += 1
        totals[topic] += 1
        own.topic[token] = other.topic[twin] = topic
