"""What a user may say about a file that the file does not say itself."""

from dataclasses import dataclass
from enum import StrEnum


class DateOrder(StrEnum):
    DAY_FIRST = "day-first"
    MONTH_FIRST = "month-first"


@dataclass(frozen=True)
class ReadOptions:
    columns: str | None = None
    """`query=Phrase,ad=3` by name or number, or `user,query,-,ad` in the file's order."""
    encoding: str | None = None
    """By default UTF-8, or what the byte-order mark says."""
    dates: DateOrder | None = None
    """How to read 01/02/2026."""
    since: float | None = None
    """Epoch seconds. Earlier events are left out, and so are undated ones."""
    until: float | None = None
    """Epoch seconds. Events from then on are left out."""
