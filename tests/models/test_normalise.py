import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from models.text import normalise, normalise_column

TEXT = st.text(st.one_of(st.characters(codec="utf-8"), st.sampled_from("aB \t\n\x1f\x85\u3000İΣﬁ")), max_size=12)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.lists(st.none() | TEXT, max_size=8))
def test_a_column_is_normalised_as_each_of_its_texts_is(texts):
    expected = [text if text is None else normalise(text) for text in texts]
    assert normalise_column(pl.Series(texts, dtype=pl.String)).to_list() == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(TEXT)
def test_a_key_holds_no_white_space_but_single_inner_spaces(text):
    key = normalise(text)
    assert not pl.Series([key]).str.contains(r"\A | \z|  |[\s&&[^ ]]").item()
    assert normalise(f"\t{text} \n") == key
