"""One state of the corpus, turned into the profiles and the overview that lists are made from."""

from itertools import pairwise

import msgspec
import numpy as np
import polars as pl
from scipy.sparse import csr_array

from models.graph import SEARCHERS
from models.keywords.contexts import Contexts
from models.keywords.profile import BusyTerm, Overview, Profile, TopicWords, Weights
from models.keywords.rivals import RivalFinder
from models.keywords.sparse import divide_rows, strongest
from models.keywords.terms import ALONE, Flags, Ids, Terms, min_support
from models.keywords.topics import Topics

_NEIGHBOURS = 40
_HOSTS = 12
_MAIN_TOPICS = 4
_TOPIC_WORDS = 10


class Survey:
    def __init__(
        self, queries: pl.DataFrame, terms: Terms, contexts: Contexts, topics: Topics | None, min_users: int
    ) -> None:
        """`queries` are a `Corpus`'s, and the rest was worked out from them."""
        self.terms, self._topics = terms, topics
        self._together, self._association = contexts.together, contexts.association
        self._volumes = queries["volume"].to_numpy()
        self._names = np.array(terms.names, object)
        self.shown = _public(queries, terms, min_users) & ~terms.stop
        """The terms that may be named."""
        # A loose phrase that nobody searches by itself is only a piece of longer queries.
        self._whole = self.shown & ~terms.fragment & (~terms.loose | (terms.places[:, ALONE] > 0))
        # The dot product of two roots is the overlap (Bhattacharyya) of two mixtures.
        self._roots = None if topics is None else topics.mixtures()
        if self._roots is not None:
            np.sqrt(self._roots, out=self._roots)
        eligible = self._whole & (terms.counts >= min_support(queries.height))
        self._finder = RivalFinder(terms, contexts, self._volumes, eligible, self._roots)

    def profiles(self, ids: Ids) -> pl.DataFrame:
        """For each term: `term`, the fields of its `Usage`, and its `profile` as MessagePack."""
        company = self._association[ids].multiply(self._together[ids].sqrt()).tocsr()
        company.data *= self.shown[company.indices]
        is_word = ids < self.terms.words
        hosts = self._finder.hosts(np.where(is_word, ids, 0), _HOSTS)
        hosts.data *= np.repeat(is_word, np.diff(hosts.indptr))
        parts = self._finder.rivals(ids), strongest(company, _NEIGHBOURS), hosts
        profiles = map(Profile, *map(self._weights, parts))
        columns = {
            "term": pl.Series(self._names[ids].tolist(), dtype=pl.String),
            "queries": self.terms.counts[ids],
            "stop": self.terms.stop[ids],
            "shown": self.shown[ids],
            "topics": pl.Series(self._main_topics(ids), dtype=pl.Binary),
            "profile": pl.Series(list(map(msgspec.msgpack.encode, profiles)), dtype=pl.Binary),
        }
        return pl.DataFrame(columns)

    def overview(self, words: int) -> Overview:
        """It names this many of the busiest words, and the phrases that are as busy."""
        found = self.terms.found
        searches = np.bincount(found.term, self._volumes[found.query], len(self._names))
        order = np.argsort(-searches, kind="stable")
        order = order[self._whole[order]]
        order = order[np.cumsum(order < self.terms.words) <= words]
        busiest = [BusyTerm(self._names[term], int(searches[term])) for term in order]
        return Overview(busiest, self._topic_words() if self._topics else [])

    def _topic_words(self) -> list[TopicWords]:
        assert self._topics is not None
        counts = self._topics.word_counts().T.tocsr().astype(np.float32)
        sizes = counts.sum(axis=1)
        counts.data *= self.shown[counts.indices]
        words = self._weights(strongest(counts, _TOPIC_WORDS))
        order = np.argsort(-sizes, kind="stable").tolist()
        return [TopicWords(at, round(float(sizes[at] / sizes.sum()), 4), list(words[at])) for at in order if words[at]]

    def _main_topics(self, ids: Ids) -> list[bytes]:
        if self._roots is None:
            return [b""] * len(ids)
        main = strongest(csr_array(self._roots[ids] ** 2), _MAIN_TOPICS)
        pairs = np.column_stack([main.indices, np.ceil(1000 * main.data)]).astype("<u2").tobytes()
        return [pairs[start:end] for start, end in pairwise((4 * main.indptr).tolist())]

    def _weights(self, ranked: csr_array) -> list[Weights]:
        """From rows that start with their largest entry."""
        ranked.eliminate_zeros()
        ranked = divide_rows(ranked, np.append(ranked.data, 1)[ranked.indptr[:-1]])
        names, weights = self._names[ranked.indices].tolist(), np.ceil(1000 * ranked.data).astype(int).tolist()
        rows = pairwise(ranked.indptr.tolist())
        return [dict(zip(names[start:end], weights[start:end], strict=True)) for start, end in rows]


def _public(queries: pl.DataFrame, terms: Terms, min_users: int) -> Flags:
    """The terms that enough people typed, or whose users are unknown. One person's many queries reveal nothing."""
    users = queries.select(pl.col(SEARCHERS).fill_null(0)).to_numpy()
    safe = (users[:, 0] == 0) | (np.count_nonzero(users, axis=1) >= min_users)
    public = np.bincount(terms.found.term[safe[terms.found.query]], minlength=len(terms.names)) > 0
    doubtful = ~public[terms.found.term]
    term, user = terms.found.term[doubtful].repeat(len(SEARCHERS)), users[terms.found.query[doubtful]].ravel()
    typed = pl.DataFrame({"term": term, "user": user}).filter(pl.col("user") != 0).unique()
    return public | (np.bincount(typed["term"].to_numpy(), minlength=len(public)) >= min_users)
