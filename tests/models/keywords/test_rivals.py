import numpy as np
import polars as pl

from models.keywords.contexts import find_contexts
from models.keywords.rivals import RivalFinder
from models.keywords.terms import find_terms


def test_a_context_leads_to_a_bounded_number_of_terms_even_when_all_are_alike():
    queries = pl.Series([f"{verb} item{number}" for number in range(3_000) for verb in ("buy", "rent")])
    terms = find_terms(queries)
    finder = RivalFinder(terms, find_contexts(terms), np.ones(len(queries), int), ~terms.stop, None)
    assert finder.hosts(np.array([terms.names.index("buy")]), 3_000).nnz == 1_000
    rivals = finder.rivals(np.array([terms.names.index("item7")])).indices
    assert {terms.names[rival][:4] for rival in rivals} == {"item"}
