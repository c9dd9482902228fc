"""The graph between terms and the words typed with them, weighted by positive PMI.

An edge counts distinct queries, not searches, so that one hot query cannot redefine a word.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from models.keywords.sparse import divide_rows, row_of_entries, strongest
from models.keywords.terms import UNKNOWN, Floats, Ids, Terms

DOCUMENT_WORDS = 300
_DOCUMENT_PMI = 2.0


@dataclass(frozen=True)
class Contexts:
    """Each matrix has a row for each term."""

    together: csr_array
    """By word: the queries that hold both, a long query counting for less."""
    association: csr_array
    """By word: the same, as PPMI."""
    vectors: csr_array
    """Unit rows over three blocks of words: anywhere in the query, just before, and just after."""


def find_contexts(terms: Terms) -> Contexts:
    found, count = terms.found, len(terms.names)
    queries = int(found.query.max(initial=-1)) + 1
    is_word = found.term < terms.words
    holds = _tally(found.query[is_word], found.term[is_word], (queries, terms.words))
    weights = np.maximum(found.others, 1).astype(np.float32) ** np.float32(-0.75)
    together = csr_array((weights, (found.term, found.query)), shape=(count, queries)) @ holds
    rows = row_of_entries(together)
    for part in terms.parts.T:  # a term is not its own context
        together.data[part[rows] == together.indices] = 0
    together.eliminate_zeros()
    beside = hstack([_tally(found.term, side, together.shape) for side in (found.before, found.after)], format="csr")
    association = _ppmi(together, terms.words)
    vectors = hstack([_unit_rows(association), _unit_rows(_ppmi(beside, terms.words))], format="csr")
    return Contexts(together, association, _unit_rows(vectors))


def word_documents(contexts: Contexts) -> csr_array:
    """What LightLDA sweeps: for each term, its telling neighbours, repeated by the logarithm of their weight."""
    documents = contexts.together.copy()
    # Within one market, no word is many times likelier with one term than with the others.
    least = _DOCUMENT_PMI * np.clip(np.log10(max(documents.shape[1], 1)) / 2 - 1, 0, 1)
    documents.data *= _pmi(documents, documents.shape[1]) > least
    documents = strongest(documents, DOCUMENT_WORDS)
    documents.data = np.rint(1 + np.log2(np.maximum(2 * documents.data, 1)))
    return documents.astype(np.int32)


def _tally(rows: Ids, columns: Ids, shape: tuple[int, int]) -> csr_array:
    known = columns != UNKNOWN
    return csr_array((np.ones(known.sum(), np.float32), (rows[known], columns[known])), shape=shape)


def _pmi(counts: csr_array, words: int) -> Floats:
    """For each entry. How common a context is comes from the words' rows alone, as phrases repeat those."""
    common = counts[:words].sum(axis=0) + np.float32(1e-3)
    pmi: Floats = np.log(divide_rows(counts, counts.sum(axis=1)).data * (common.sum() / common)[counts.indices])
    return pmi


def _ppmi(counts: csr_array, words: int) -> csr_array:
    """PMI flatters what is rare, so an entry also gains by its count and by how many terms share its context."""
    sharers = np.bincount(counts.indices, minlength=counts.shape[1])
    trust = (np.log1p(sharers) * (sharers > 1)).astype(np.float32)
    weighted = counts.copy()
    weighted.data = (
        np.maximum(_pmi(counts, words), 0) * np.log1p(counts.data) ** np.float32(0.2) * trust[counts.indices]
    )
    weighted.eliminate_zeros()
    return weighted


def _unit_rows(matrix: csr_array) -> csr_array:
    squares = np.bincount(row_of_entries(matrix), matrix.data**2, matrix.shape[0])
    return divide_rows(matrix, np.sqrt(squares))
