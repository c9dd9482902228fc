"""What a user can set about keyword lists."""

from dataclasses import dataclass, replace
from enum import StrEnum

from models.errors import UserError

_RANGES = {
    "top": (1, 1_000),
    "min_words": (1, 12),
    "min_searches": (1, 10**12),
    "min_users": (1, 3),
    "published_words": (0, 10_000),
    "topics": (0, 1_024),
    "max_queries": (1_000, 20_000_000),
}


class Method(StrEnum):
    """How a list is made: adtide's way, or the keyword paper's with either of its samplers."""

    ADTIDE = "adtide"
    LIGHTLDA = "lightlda"
    GIBBS = "gibbs"


class Match(StrEnum):
    """Google's match types."""

    EXACT = "exact"
    PHRASE = "phrase"
    BROAD = "broad"


@dataclass(frozen=True)
class KeywordOptions:
    """Settings of the keywords learner and of the lists that it makes."""

    top: int = 20
    """Related terms, and keywords, in a list."""

    min_words: int = 3
    """Fewest words in a suggested keyword."""

    min_searches: int = 3
    """Fewest searches for a suggested keyword."""

    min_users: int = 3
    """Fewest distinct searchers of a suggested keyword, where users are known (1 to 3)."""

    deny_words: tuple[str, ...] = ()
    """Words and phrases that no list may show."""

    published_words: int = 200
    """How many of the busiest words have a list on the topic without being watched."""

    topics: int = 256
    """LightLDA's topics; 0 makes the lists from the graph alone."""

    max_queries: int = 400_000
    """The most distinct queries that rivals and topics are learnt from. It sets the learner's memory."""

    def __post_init__(self) -> None:
        for name, (lowest, highest) in _RANGES.items():
            if not lowest <= getattr(self, name) <= highest:
                raise UserError(f"The keyword setting `{name}` must be from {lowest:,} to {highest:,}.")

    def with_limits(self, top: int | None, min_words: int | None, min_searches: int | None) -> "KeywordOptions":
        """These options, with the limits that one request gives."""
        return replace(
            self,
            top=self.top if top is None else top,
            min_words=self.min_words if min_words is None else min_words,
            min_searches=self.min_searches if min_searches is None else min_searches,
        )
