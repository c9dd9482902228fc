"""What makes a query too personal to show. The pattern works in both Python and polars."""

import re

PRIVATE = r"[^ ]@[^ ]|@ ?[^ .]+\.[^ ]|\d(?:[ .()/+_\-‐–—]{0,3}\d){6}"
"""An e-mail address, or seven digits in a row however they are grouped: a phone, card or account number."""

_PRIVATE = re.compile(PRIVATE)


def looks_private(query: str) -> bool:
    return _PRIVATE.search(query) is not None
