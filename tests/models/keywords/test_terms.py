import random
from collections import Counter

import numpy as np
import polars as pl
import pytest

from models.keywords import terms
from models.keywords.contexts import find_contexts
from models.keywords.terms import find_terms
from tests.streams.keywords.shop import shoe_export


def named(found, flags):
    return {found.names[term] for term in np.flatnonzero(flags)}


def test_stop_words_and_phrases_come_from_the_data_in_any_language():
    # Spelt backwards, so that no list of words could help.
    found = find_terms(pl.Series([" ".join(word[::-1] for word in row["query"].split()) for row in shoe_export()]))
    assert named(found, found.stop) == {"rof"}
    assert {"gninnur seohs", "wen ecnalab"} <= set(found.names)
    assert {"wen", "ecnalab"} <= named(found, found.fragment)
    assert "ekin gninnur seohs" not in found.names


def test_the_frame_of_an_address_is_a_stop_word_and_a_big_brand_is_not():
    forms = ("www site{} com", "nike model{}", "site{} login", "model{} price")
    found = find_terms(pl.Series([form.format(number) for form in forms for number in range(1_200)]))
    assert named(found, found.stop) == {"www", "com"}


@pytest.mark.parametrize("seed", range(5))
def test_occurrences_and_contexts_agree_with_counting_by_hand(seed):
    rng = random.Random(seed)
    pieces = [*"abcdefgh", "p q", "r s t"]
    queries = sorted(
        {" ".join([*rng.choices(pieces, k=rng.randint(1, 4)), f"rare{n}"][: 4 + n % 2]) for n in range(150)}
    )
    found = find_terms(pl.Series(queries))
    assert "r s t" in found.names

    counts, together = Counter(), np.zeros((len(found.names), found.words))
    for words in map(str.split, queries):
        for term, own in enumerate(map(str.split, found.names)):
            times = sum(words[at : at + len(own)] == own for at in range(len(words)))
            counts[term] += times
            for word in (word for word in words if times and word not in own and word in found.names):
                together[term, found.names.index(word)] += times * max(len(words) - len(own), 1) ** -0.75
    assert found.counts.tolist() == list(counts.values())
    np.testing.assert_allclose(find_contexts(found).together.toarray(), together, rtol=1e-5)


def test_the_vocabulary_is_bounded_and_keeps_the_commonest_words(monkeypatch):
    monkeypatch.setattr(terms, "MAX_WORDS", 10)
    found = find_terms(pl.Series([row["query"] for row in shoe_export()]))
    assert found.words == 10
    assert set(found.names[:2]) == {"running", "shoes"}
