import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.words import join_words, split_words, word_lists


@pytest.mark.parametrize(
    "query",
    ["c++ a/v größe", "at&t c# .net 3.5 16:9", "men's t-shirt 1,5 l", "हिन्दी समाचार", "서울 호텔"],
)
def test_spaced_words_come_out_as_typed(query):
    assert split_words(query) == query.split(" ")


@pytest.mark.parametrize(
    ("query", "words"),
    [
        ('"st. louis",hotels (cheap)?', ["st", "louis", "hotels", "cheap"]),
        ("东京便宜的酒店", ["东京", "便宜", "的", "酒店"]),
        ("東京の安いホテル、予約", ["東京", "の", "安い", "ホテル", "予約"]),
        ("c++入门教程", ["c++", "入门", "教程"]),
        ("?!", []),
    ],
)
def test_punctuation_and_unspaced_scripts_are_split(query, words):
    assert split_words(query) == words


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.text('ab1 +.,:"([、东京のホß😀').map(lambda text: " ".join(text.split()))))
def test_a_column_splits_as_its_queries_do_and_is_left_alone(queries):
    column = pl.Series("query", queries, dtype=pl.String)
    assert word_lists(column).to_list() == [split_words(query) for query in queries]
    assert column.to_list() == queries


@pytest.mark.parametrize("text", ["north face", "东京酒店", "sony 相机"])
def test_joining_undoes_splitting(text):
    assert join_words(split_words(text)) == text
