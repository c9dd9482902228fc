"""The published rule that turns a query or a seed into its key."""

import re
import unicodedata
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

# Unicode's White_Space property. Python's own \s would add the separators U+001C to U+001F.
_WHITE_SPACE = re.compile("[\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000]+")

# Lower-case ASCII words with single spaces, which the rule leaves alone.
_PLAIN = r"\A[!-@\[-~]+(?: [!-@\[-~]+)*\z"


def normalise(text: str) -> str:
    """NFKC, locale-free lower case, and white space trimmed and collapsed."""
    return _WHITE_SPACE.sub(" ", unicodedata.normalize("NFKC", text).lower()).strip(" ")


def normalise_column(texts: "pl.Series") -> "pl.Series":
    """`normalise` for a column, applied once to each distinct text that it could change."""
    rough = texts.filter(~texts.str.contains(_PLAIN)).unique()
    if rough.is_empty():
        return texts
    return texts.replace(rough, [normalise(text) for text in rough.to_list()])
