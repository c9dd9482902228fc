from itertools import permutations

import numpy as np
import polars as pl
import pytest

from models.lda.paper import generate_candidates, index_queries, suggest

INFERENCES = ["lightlda", "gibbs"]
CAMERAS = ["acme", "zoom", "lens", "camera", "tripod"]
BAKING = ["flour", "yeast", "bread", "oven", "dough"]


def test_candidates_are_two_hops_from_the_seed():
    queries = ["acme camera", "acme jobs", "acme zoom lens", "orbit camera", "orbit gum", "acmes bread"]
    log = index_queries(pl.Series(queries))
    candidates, corpus = generate_candidates(log, log.holding("acme"), (log.words == "acme").to_numpy())
    assert log.words.filter(candidates).to_list() == ["lens", "orbit", "zoom"]
    assert np.flatnonzero(corpus).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("inference", INFERENCES)
def test_only_the_seeds_queries_with_a_word_of_its_topic_are_suggested(inference):
    queries = [" ".join(words) for market in (CAMERAS, BAKING) for words in permutations(market, 3)]
    queries += ["acme", "acme flour", "acme oven"]
    suggestion = suggest(index_queries(pl.Series(queries)), "acme", inference)
    assert set(suggestion.competitive["word"]) == set(CAMERAS) - {"acme"}
    suggested = [queries[row] for row in suggestion.keywords["row"]]
    assert sorted(suggested) == sorted(query for query in queries[:-3] if "acme" in query)
    assert all(via in query for via, query in zip(suggestion.keywords["via"], suggested, strict=True))
    assert suggestion.keywords["score"].is_sorted(descending=True)


def test_a_seed_is_matched_as_whole_words_in_a_row():
    log = index_queries(pl.Series(["north face coat", "face north", "north faces", "c++, north face!", "c"]))
    assert log.holding("north face").tolist() == [True, False, False, True, False]
    assert log.holding("c++").tolist() == [False, False, False, True, False]


@pytest.mark.parametrize("inference", INFERENCES)
@pytest.mark.parametrize(("queries", "seed"), [([], "acme"), (["a b"], "acme"), (["acme"], "acme"), (["!", "a"], "?")])
def test_a_seed_without_neighbours_gets_nothing(queries, seed, inference):
    suggestion = suggest(index_queries(pl.Series(queries, dtype=pl.String)), seed, inference)
    assert suggestion.competitive.is_empty()
    assert suggestion.keywords.is_empty()
