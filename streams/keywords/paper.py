"""Lists by the keyword paper's own method, which fits a topic model for each seed."""

import polars as pl

from models.answers import KeywordList
from models.keywords.corpus import usable
from models.keywords.options import KeywordOptions
from models.lda import paper
from storage import bulk, schema
from storage.database import Database
from streams.keywords.suggester import Suggester


class PaperSuggester(Suggester):
    """It reads the graph's busiest queries once, when it is made."""

    def __init__(self, db: Database, options: KeywordOptions, inference: paper.Inference) -> None:
        super().__init__(db, options)
        busiest = pl.DataFrame(schema={"query": pl.String, "volume": pl.Int64})
        for rows in bulk.scan(db, schema.queries, ("searches", "clicks")):
            busiest = pl.concat([busiest, usable(rows).select(busiest.columns)]).top_k(
                options.max_queries, by=["volume", "query"]
            )
        self._queries = busiest["query"].sort()
        self._log, self._inference = paper.index_queries(self._queries), inference

    def _make(self, seed: str, options: KeywordOptions) -> KeywordList:
        competitive, keywords = {}, {}
        if self._log.holding(seed).any():
            found = paper.suggest(self._log, seed, self._inference)
            competitive = dict(found.competitive.iter_rows())
            keywords = {self._queries[row]: (via, score) for row, via, score in found.keywords.iter_rows()}
        with self._db.read() as conn:
            return self._reading(conn, seed, options).paper_list(competitive, keywords)
