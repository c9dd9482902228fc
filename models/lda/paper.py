"""Talwar and Upadhyaya's keyword suggestion as written, and its Gibbs baseline.

docs/lightlda.md maps the paper's steps to these functions, and says how its gaps are filled.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csr_array

from models.lda.gibbs import gibbs_sweep
from models.lda.layout import count_topics, lay_out
from models.lda.sampler import Sampler
from models.words import split_words, word_lists

ALPHA, BETA, TOPICS, STEPS = 0.1, 0.01, 2, 2
SWEEPS = 30
"""The paper gives no number."""

Inference = Literal["lightlda", "gibbs"]
Flags = NDArray[np.bool_]


@dataclass(frozen=True)
class QueryLog:
    """Distinct queries, ready for any number of seeds."""

    words: pl.Series
    """In order; a word's id is its place here."""
    holds: csr_array
    """Queries by words, with an entry for each token."""
    spaced: pl.Series
    """Each query's words, with a space on both sides of each."""

    def holding(self, seed: str) -> Flags:
        """Which queries hold the seed's words, whole and in a row."""
        words = split_words(seed)
        found: Flags = self.spaced.str.contains(f" {' '.join(words)} ", literal=True).to_numpy()
        return found & bool(words)


@dataclass(frozen=True)
class Suggestion:
    competitive: pl.DataFrame
    """`word`, and `score`: the chance that it belongs to the seed's topic. Best first."""
    keywords: pl.DataFrame
    """`row` in the log, and the query's best competitive word as `via`, with its `score`. Best first."""


def index_queries(queries: pl.Series) -> QueryLog:
    """From distinct, normalised queries."""
    lists = word_lists(queries)
    tokens = lists.explode(empty_as_null=False)
    words = tokens.unique().sort()
    starts = np.append(0, lists.list.len().cum_sum())
    ids = tokens.cast(pl.Enum(words)).to_physical().to_numpy()
    holds = csr_array((np.ones(len(ids), np.bool_), ids, starts), shape=(len(queries), len(words)))
    return QueryLog(words, holds, " " + lists.list.join(" ") + " ")


def suggest(log: QueryLog, seed: str, inference: Inference = "lightlda", random_seed: int = 0) -> Suggestion:
    """The competitive words of a normalised seed, and those of its queries that hold one."""
    own = log.holding(seed)
    is_seed = log.words.is_in(split_words(seed)).to_numpy()
    candidates, corpus = generate_candidates(log, own, is_seed)
    counts = fit_topics(log.holds[corpus], inference, np.random.default_rng(random_seed))
    chance = (counts[:, counts[is_seed].sum(axis=0).argmax()] + BETA) / (counts.sum(axis=1) + TOPICS * BETA)

    words = pl.DataFrame({"word": log.words, "score": chance}).with_row_index("id")
    competitive = words.filter(candidates & (chance > 1 / TOPICS)).sort("score", descending=True, maintain_order=True)
    rows, ids = log.holds[own].nonzero()
    held = pl.DataFrame({"row": np.flatnonzero(own)[rows], "id": ids.astype(np.uint32)})
    keywords = competitive.join(held, on="id", maintain_order="left_right").unique(
        "row", keep="first", maintain_order=True
    )
    return Suggestion(competitive.drop("id"), keywords.select("row", via="word", score="score"))


def generate_candidates(log: QueryLog, own: Flags, is_seed: Flags) -> tuple[Flags, Flags]:
    """The words two hops from the seed (cCand), and the queries in which the hops were made (corp)."""
    associated = (own @ log.holds) & ~is_seed  # s.AK
    met = log.holds @ associated.astype(np.int32)
    # An associated word is a candidate too once it meets another: it is not its own neighbour.
    candidates = np.where(associated, (met > 1) @ log.holds, (met > 0) @ log.holds) & ~is_seed
    return candidates, own | (met > 0)


def fit_topics(documents: csr_array, inference: Inference, random: np.random.Generator) -> NDArray[np.int32]:
    """Tokens by word and topic. Both samplers start alike, from uniform topics."""
    topic = random.integers(TOPICS, size=documents.nnz, dtype=np.uint16)
    corpus = lay_out(documents.indptr.astype(np.uint32), documents.indices.astype(np.uint32), topic, TOPICS)
    everything = np.arange(documents.nnz, dtype=np.uint32)
    for _ in range(SWEEPS):
        if inference == "gibbs":
            gibbs_sweep(corpus, ALPHA, BETA, random)
        else:
            Sampler(ALPHA, BETA, (STEPS, STEPS)).cycle(corpus, everything, everything, random)
    counts: NDArray[np.int32] = count_topics(corpus.by_word, TOPICS, np.arange(documents.shape[1])).toarray()
    return counts
