"""What a user can set about keyword lists."""

from dataclasses import dataclass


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
