"""Replacing documents in a corpus, so that the tokens which stay keep their topics."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.lda.layout import Indices, Topics, Visits

NO_TOPIC = np.iinfo(np.uint16).max
FRESH_VISITS = 4
"""How often a new token is visited ahead of the background."""


class Documents(NamedTuple):
    """Tokens by document, and by word within one: all that a model needs to be rebuilt."""

    starts: Indices
    words: Indices
    topic: Topics
    owed: Visits
    """Visits that each token is due ahead of the background."""


def splice(old: Documents, ids: NDArray[np.int64], counts: csr_array) -> Documents:
    """`old` with document `ids[i]` replaced by row i of `counts`. New tokens have `NO_TOPIC`.

    `counts` must be canonical. A token that stays is owed visits in proportion to how much of its
    document changed, so one new neighbour of a very busy word does not make thousands of them due.
    """
    documents = max(len(old.starts) - 1, int(ids.max()) + 1)
    old = old._replace(starts=np.pad(old.starts, (0, documents + 1 - len(old.starts)), "edge"))
    lengths = np.diff(old.starts).astype(np.int64)
    lengths[ids] = counts.sum(axis=1)
    tokens = int(lengths.sum())
    if tokens >= 2**31:
        raise ValueError(f"a corpus holds under 2**31 tokens, not {tokens}")
    new = Documents(
        np.append(0, lengths.cumsum()).astype(np.uint32),
        np.empty(tokens, np.uint32),
        np.empty(tokens, np.uint16),
        np.empty(tokens, np.uint8),
    )
    replacement = np.full(documents, -1)
    replacement[ids] = np.arange(len(ids))
    rows = (part.astype(np.uint32) for part in (counts.indptr, counts.indices, counts.data))
    _merge(old, new, replacement, *rows)
    return new


@njit(cache=True, nogil=True)
def _merge(
    old: Documents,
    new: Documents,
    replacement: NDArray[np.int64],
    row_starts: Indices,
    row_words: Indices,
    repeats: Indices,
) -> None:
    for document, row in enumerate(replacement):
        first, last = np.int64(old.starts[document]), np.int64(old.starts[document + 1])
        source, target = first, np.int64(new.starts[document])
        if row < 0:
            for offset in range(last - first):
                new.words[target + offset] = old.words[source + offset]
                new.topic[target + offset] = old.topic[source + offset]
                new.owed[target + offset] = old.owed[source + offset]
            continue
        kept = 0
        for entry in range(row_starts[row], row_starts[row + 1]):
            word = row_words[entry]
            while source < last and old.words[source] < word:
                source += 1
            for _ in range(repeats[entry]):
                new.words[target] = word
                if source < last and old.words[source] == word:
                    new.topic[target], new.owed[target] = old.topic[source], old.owed[source]
                    source += 1
                    kept += 1
                else:
                    new.topic[target], new.owed[target] = NO_TOPIC, FRESH_VISITS
                target += 1
        either = (last - first) + (target - new.starts[document]) - kept
        visits = FRESH_VISITS * (either - kept) // max(either, 1)
        if visits:
            for token in range(new.starts[document], target):
                new.owed[token] = max(new.owed[token], visits)
