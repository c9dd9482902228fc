"""Splits a normalised query into words, in any script, with no list of any language's words."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Punctuation that is never part of a word. `+`, `#`, `/`, `&`, `-` and `'` can be: c++, a/v, at&t.
_BREAKS = r",;!?\"()\[\]{}<>|¡¿«»“”„،؟।、。〈-】・"
# Thai, Lao, Myanmar, Khmer, kana and Han are written without spaces.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3005-\u3007\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED += "\U00020000-\U000323af"

_LETTER = f"[^ .:{_BREAKS}{_UNSPACED}]"
# A dot or colon stays inside a word (.net, 3.5, 16:9), and so does a comma before a digit (1,5).
_RUN = re.compile(rf"([{_UNSPACED}]+)|(\.?{_LETTER}+(?:[.:]+{_LETTER}+|,[0-9]{_LETTER}*)*)")
_NEEDS_MORE_THAN_SPACES = f"^$|[.:{_BREAKS}{_UNSPACED}]"
_IS_UNSPACED = re.compile(f"[{_UNSPACED}]")


def split_words(query: str) -> list[str]:
    """The words of a normalised query, in order and with repeats."""
    words: list[str] = []
    for unspaced, word in _RUN.findall(query):
        if word:
            words.append(word)
        else:
            from icu4py.breakers import WordBreaker

            words.extend(WordBreaker(unspaced, "und"))
    return words


def word_lists(queries: pl.Series) -> pl.Series:
    """`split_words` for a column without nulls; queries of plain words never leave polars."""
    import polars as pl

    lists = queries.str.split(" ")
    unusual = queries.str.contains(_NEEDS_MORE_THAN_SPACES)
    if not unusual.any():
        return lists
    # Words hold no spaces, and polars builds a column of strings far faster than one of lists.
    spaced = [" ".join(split_words(query)) for query in queries.filter(unusual)]
    lists = queries.clone().scatter(unusual.arg_true(), spaced).str.split(" ")
    return lists.list.filter(pl.element() != "")


def join_words(words: list[str]) -> str:
    """Words as people write them: spaces between them, except within an unspaced script."""
    text = ""
    for word in words:
        touching = not text or (_IS_UNSPACED.match(text[-1]) and _IS_UNSPACED.match(word))
        text += word if touching else f" {word}"
    return text
