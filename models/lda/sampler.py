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
from itertools import repeat
from math import isqrt
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from models.lda.intrinsics import prefetch
from models.lda.layout import Corpus, Indices, Layout

TOKENS_PER_TASK = 20_000
"""With less work than this, handing it to a thread costs more than it saves."""
_BLOCK = 256
_LOOK_AHEAD = 16
_ONE = np.uint64(1)  # Unsigned indices spare numba its check for negative ones.


class Sampler(NamedTuple):
    alpha: float
    beta: float
    steps: tuple[int, int]
    """Word proposals, and then document proposals, in one visit to a token."""
    threads: int = 1

    def cycle(self, corpus: Corpus, in_documents: Indices, in_words: Indices, random: np.random.Generator) -> None:
        """Word proposals for these positions by document, then document proposals for those by word."""
        mass = corpus.vocabulary * self.beta
        for own, other, tokens, priors, steps in (
            (corpus.by_document, corpus.by_word, in_documents, _Priors(self.alpha, self.beta, mass), self.steps[0]),
            (corpus.by_word, corpus.by_document, in_words, _Priors(self.beta, self.alpha, mass), self.steps[1]),
        ):
            _resample(own, other, corpus.totals, tokens, priors, steps, random, self.threads)


class _Priors(NamedTuple):
    """The priors, as a pass sees them."""

    row: float
    column: float
    vocabulary: float
    """V * beta."""


def _resample(
    own: Layout,
    other: Layout,
    totals: NDArray[np.float64],
    tokens: Indices,
    priors: _Priors,
    steps: int,
    random: np.random.Generator,
    threads: int,
) -> None:
    """Takes `steps` steps for each of `own`'s `tokens` (ascending), updating both layouts.

    With T threads, rows and columns are each cut into T bands. In each of T rounds, a thread has one band of rows and
    one of columns to itself. Only the topics' totals are ever stale, and then by less than a round; nothing races, so
    a seed and a number of threads fix the result.
    """
    threads = max(1, min(threads, isqrt(len(tokens) // TOKENS_PER_TASK)))
    seeds = random.integers(2**63, size=(threads, threads), dtype=np.uint64)
    if threads == 1:
        _walk(own, other, totals, tokens, 0, other.rows, priors, steps, seeds[0, 0])
        return

    even = np.arange(1, threads) / threads
    row_cuts = own.starts[own.starts.searchsorted(tokens[(even * len(tokens)).astype(int)])]
    shares = np.split(tokens, tokens.searchsorted(row_cuts))
    columns = np.sort(own.column[tokens[:: 1 + len(tokens) // 4096]])
    bands = [0, *columns[(even * len(columns)).astype(int)].tolist(), other.rows]

    def walk(thread: int, turn: int) -> NDArray[np.float64]:
        band, seen = (thread + turn) % threads, totals.copy()
        _walk(own, other, seen, shares[thread], bands[band], bands[band + 1], priors, steps, seeds[thread, turn])
        return seen - totals

    with ThreadPoolExecutor(threads - 1) as pool:
        for turn in range(threads):
            others = pool.map(walk, range(1, threads), repeat(turn))
            totals += sum(others, start=walk(0, turn))


@njit(cache=True, nogil=True, error_model="numpy")
def _walk(
    own: Layout,
    other: Layout,
    totals: NDArray[np.float64],
    tokens: Indices,
    low: int,
    high: int,
    priors: _Priors,
    steps: int,
    state: np.uint64,
) -> None:
    """Resamples those of `tokens` whose column is from `low` up to `high`."""
    topics, prior = np.uint64(len(totals)), np.float32(priors.row)
    mine, theirs = own.topic, other.topic
    counts = np.zeros(len(totals), np.float32)  # Of the current row.
    inverse = np.empty_like(counts)
    for each, total in enumerate(totals):
        inverse[each] = 1 / (total + priors.vocabulary)
    source = np.zeros((steps, _BLOCK + _LOOK_AHEAD), np.uint32)
    shift, odds = np.empty_like(source), np.empty(source.shape, np.float32)
    chosen = np.empty(_BLOCK, np.uint32)
    row = first = last = np.uint64(0)

    for begin in range(0, len(tokens), _BLOCK):
        size = 0
        for token in tokens[begin : begin + _BLOCK]:
            chosen[size] = token
            size += (low <= own.column[token]) & (own.column[token] < high)
        block = chosen[:size]
        state = _draw(own, other, block, priors.column, len(totals), state, source, shift, odds)
        for i, token in enumerate(block):
            if token >= last:
                for held in range(first, last):
                    counts[mine[held]] = 0
                while own.starts[row + _ONE] <= token:
                    row += _ONE
                first, last = np.uint64(own.starts[row]), np.uint64(own.starts[row + _ONE])
                for held in range(first, last):
                    counts[mine[held]] += np.float32(1)

            # A topic's weight is p(k) / q(k), with this token left out.
            topic = old = np.uint64(mine[token])
            weight = old_weight = (counts[old] - np.float32(1) + prior) / np.float32(
                totals[old] - 1 + priors.vocabulary
            )
            for step in range(steps):
                prefetch(theirs, source[step, i + _LOOK_AHEAD])  # type: ignore[call-arg]
                proposal = np.uint64(theirs[source[step, i]]) + shift[step, i]
                proposal = min(proposal, proposal - topics)  # Modulo: unsigned, the wrong one is the larger.
                proposed = (counts[proposal] + prior) * inverse[proposal]
                proposed = old_weight if proposal == old else proposed
                accept = weight < proposed * odds[step, i]
                topic, weight = (proposal, proposed) if accept else (topic, weight)

            if topic != old:
                for k, change in ((old, -1), (topic, 1)):
                    counts[k] += np.float32(change)
                    totals[k] += change
                    inverse[k] = 1 / (totals[k] + priors.vocabulary)
                mine[token] = theirs[own.twin[token]] = topic


@njit(cache=True, nogil=True, error_model="numpy")
def _draw(
    own: Layout,
    other: Layout,
    block: Indices,
    prior: float,
    topics: int,
    state: np.uint64,
    source: Indices,
    shift: Indices,
    odds: NDArray[np.float32],
) -> np.uint64:
    """Fills in the random choices for a block of tokens, by step and token, and returns the next `state`.

    A proposal is the topic of the token at `source`, plus `shift`: either a peer's topic plus nothing, or the token's
    own plus a uniform shift, which is a uniform topic. `odds` is one over a uniform number. None of this depends on
    any topic, so it can be drawn ahead, in vector registers, and nothing goes stale.
    """
    start, peers, twin = np.empty((3, len(block)), np.uint32)
    for i, token in enumerate(block):
        column = own.column[token]
        start[i], twin[i] = other.starts[column], own.twin[token]
        peers[i] = other.starts[column + 1] - start[i] - 1
    for step in range(len(source)):
        for i in range(len(block)):
            state += np.uint64(0x9E3779B97F4A7C15)  # SplitMix64
            bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
            bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
            bits ^= bits >> np.uint64(31)
            odds[step, i] = np.float32(2**24) / np.float32(np.int32(bits & np.uint64(2**24 - 1)) + np.int32(1))
            pick = np.int64(bits >> np.uint64(24)) * 2.0**-40 * (peers[i] + topics * prior)
            peer = start[i] + np.int64(pick)
            peer += peer >= twin[i]  # Any token of the column but this one.
            from_peer = pick < peers[i]
            source[step, i] = peer if from_peer else twin[i]
            shift[step, i] = 0 if from_peer else min(int((pick - peers[i]) * (1 / prior)), topics - 1)
    return state
