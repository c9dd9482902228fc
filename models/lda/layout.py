"""A corpus's tokens, laid out twice: document by document, and word by word.

The two layouts have one shape, so whatever reads a "row" serves for documents and words alike.
"""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

Indices = NDArray[np.uint32]
Topics = NDArray[np.uint16]
Visits = NDArray[np.uint8]


class Layout(NamedTuple):
    """Tokens grouped into rows."""

    starts: Indices
    """Row r holds the tokens from `starts[r]` up to `starts[r + 1]`."""
    column: Indices
    """Each token's row in the other layout: its word here if rows are documents, and vice versa."""
    twin: Indices
    """Each token's position in the other layout."""
    topic: Topics

    @property
    def rows(self) -> int:
        return len(self.starts) - 1

    @property
    def filled_rows(self) -> int:
        return int(np.count_nonzero(np.diff(self.starts)))


class Corpus(NamedTuple):
    """What a sampler works on. It keeps the two layouts' topics and the totals in step."""

    by_document: Layout
    by_word: Layout
    totals: NDArray[np.float64]
    """Tokens by topic."""
    vocabulary: int
    """How many words have tokens."""


def lay_out(starts: Indices, words: Indices, topic: Topics, topics: int) -> Corpus:
    """From the tokens in document order. The arrays are used, not copied."""
    word_ids = int(words.max()) + 1 if len(words) else 0
    by_document = Layout(starts, words, np.empty_like(words), topic)
    by_word = Layout(
        np.zeros(word_ids + 1, np.uint32), np.empty_like(words), np.empty_like(words), np.empty_like(topic)
    )
    totals = np.zeros(topics)
    _transpose(by_document, by_word, totals)
    return Corpus(by_document, by_word, totals, by_word.filled_rows)


def count_topics(layout: Layout, topics: int, rows: NDArray[np.integer] | None = None) -> csr_array:
    """How many tokens each row has in each topic. A row past the last one is empty."""
    wanted = np.arange(layout.rows) if rows is None else np.asarray(rows, np.int64)
    if (wanted < 0).any():
        raise ValueError("ids start at 0")
    first = layout.starts[np.minimum(wanted, layout.rows)]
    last = layout.starts[np.minimum(wanted + 1, layout.rows)]
    room = int(np.minimum(last - first, topics).sum())
    counts, found = np.empty(room, np.int32), np.empty(room, np.int32)
    ends = np.zeros(len(wanted) + 1, np.int32)
    _tally(layout.topic, first, last, np.zeros(topics, np.int32), counts, found, ends)
    return csr_array((counts[: ends[-1]], found[: ends[-1]], ends), shape=(len(wanted), topics))


@njit(cache=True, nogil=True)
def _transpose(source: Layout, target: Layout, totals: NDArray[np.float64]) -> None:
    """A counting sort by column, which also links each token with its twin and counts the topics."""
    for column in source.column:
        target.starts[column + 1] += 1
    total = 0
    for column in range(1, len(target.starts)):  # Shifted by one, until the filling below ends.
        total, target.starts[column] = total + target.starts[column], total
    for row in range(len(source.starts) - 1):
        for token in range(source.starts[row], source.starts[row + 1]):
            twin = target.starts[source.column[token] + 1]
            target.starts[source.column[token] + 1] += 1
            source.twin[token] = twin
            target.column[twin] = row
            target.twin[twin] = token
            target.topic[twin] = source.topic[token]
            totals[source.topic[token]] += 1


@njit(cache=True, nogil=True)
def _tally(
    topic: Topics,
    first: Indices,
    last: Indices,
    scratch: NDArray[np.int32],
    counts: NDArray[np.int32],
    found: NDArray[np.int32],
    ends: NDArray[np.int32],
) -> None:
    size = 0
    for row in range(len(first)):
        for token in range(first[row], last[row]):
            if scratch[topic[token]] == 0:
                found[size] = topic[token]
                size += 1
            scratch[topic[token]] += 1
        for entry in range(ends[row], size):
            counts[entry] = scratch[found[entry]]
            scratch[found[entry]] = 0
        ends[row + 1] = size
