"""What makes a query too personal to show. The patterns work in both Python and polars."""

import re
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import polars as pl

_NEXT_DIGIT = r"(?:[ .()/+_\-‐–—]{0,3}\d)"
_ADDRESS_OR_LONG_NUMBER = rf"[^ ]@[^ ]|@ ?[^ .]+\.[^ ]|\d{_NEXT_DIGIT}{{8}}"
_LOCAL_NUMBER = rf"\d{_NEXT_DIGIT}{{6}}"
# Beside a model number or each other, these make seven or eight digits that are nobody's: `ram 1500 2019`.
_YEAR_OR_SIZE = r"(?:^| )(?:(?:19|20)\d\d|\d{3}/\d\d)\b"


def looks_private(query: str) -> bool:
    """An e-mail address, or a phone, card or account number, however its digits are grouped."""
    if re.search(_ADDRESS_OR_LONG_NUMBER, query):
        return True
    return bool(re.search(_LOCAL_NUMBER, query) and re.search(_LOCAL_NUMBER, re.sub(_YEAR_OR_SIZE, "x", query)))


def look_private(queries: "pl.Series") -> "pl.Series":
    """`looks_private` for a column."""
    local = queries.str.replace_all(_YEAR_OR_SIZE, "x").str.contains(_LOCAL_NUMBER)
    return local | queries.str.contains(_ADDRESS_OR_LONG_NUMBER)
