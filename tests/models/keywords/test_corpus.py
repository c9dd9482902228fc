import random

import polars as pl

from models.graph import SEARCHERS
from models.keywords.corpus import Corpus, usable


def rows(*queries):
    """Each is a query, its searches and its `slow`."""
    schema = {"query": pl.String, "searches": pl.Int64, "slow": pl.Float64}
    unknown = (pl.lit(None, pl.Int64).alias(name) for name in SEARCHERS)
    return usable(pl.DataFrame(queries, schema, orient="row").with_columns(*unknown, clicks=0))


def test_a_full_corpus_keeps_the_busiest_in_any_order_of_arrival():
    queries = [(f"q{number}", number, None) for number in range(1, 100)]
    random.Random(1).shuffle(queries)
    corpus = Corpus(most=10)
    for start in range(0, len(queries), 7):
        corpus.add(rows(*queries[start : start + 7]))
    assert sorted(corpus.queries()["volume"]) == list(range(90, 100))


def test_recent_traffic_displaces_old_traffic():
    corpus = Corpus(most=1)
    corpus.add(rows(("last year", 1_000, 400.0), ("today", 1, 405.0)))
    assert corpus.queries()["words"].to_list() == ["today"]


def test_an_older_row_of_a_query_changes_nothing_and_private_ones_stay_out():
    corpus = Corpus(most=10)
    corpus.add(rows(("oak, table", 5, None), ("jo@example.com login", 9, None)))
    corpus.add(rows(("oak, table", 2, None)))
    assert corpus.queries().select("words", "volume").rows() == [("oak table", 5)]
