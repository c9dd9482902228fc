"""What keeps a query or a term out of a list."""

from collections.abc import Sequence
from enum import StrEnum
from functools import lru_cache

from models.keywords.options import KeywordOptions
from models.keywords.privacy import looks_private
from models.keywords.traffic import Traffic
from models.text import normalise
from models.words import join_words, split_words


class Removed(StrEnum):
    """The keys of a list's `removed`."""

    MIN_WORDS = "min_words"
    MIN_SEARCHES = "min_searches"
    PRIVATE = "private"
    MIN_USERS = "min_users"
    DENIED = "deny_words"
    BID_ON = "added_or_excluded"
    OFF_TOPIC = "off_topic"
    NEAR_DUPLICATE = "near_duplicate"


def as_term(text: str) -> str:
    """Any text as the learner names terms: its words, with a space between them."""
    return " ".join(split_words(normalise(text)))


def as_typed(term: str) -> str:
    return join_words(term.split(" "))


def holds(words: str, term: str) -> bool:
    """Both are words with a space between them."""
    return f" {term} " in f" {words} "


@lru_cache(maxsize=4)
def _denied(texts: tuple[str, ...]) -> tuple[set[str], set[int]]:
    """The terms, and their lengths in words."""
    terms = set(map(as_term, texts))
    return terms, {term.count(" ") + 1 for term in terms}


class Filters:
    def __init__(self, options: KeywordOptions) -> None:
        self._options = options
        self._denied, self._sizes = _denied(options.deny_words)

    def denies(self, words: Sequence[str]) -> bool:
        runs = (words[at : at + size] for size in self._sizes for at in range(len(words) - size + 1))
        return any(" ".join(run) in self._denied for run in runs)

    def removes(self, traffic: Traffic, words: Sequence[str]) -> Removed | None:
        """The first filter that a query fails. Its length has been checked by the index."""
        if traffic.volume < self._options.min_searches:
            return Removed.MIN_SEARCHES
        if looks_private(traffic.query):
            return Removed.PRIVATE
        if 0 < traffic.users < self._options.min_users:
            return Removed.MIN_USERS
        if self._sizes and self.denies(words):
            return Removed.DENIED
        return Removed.BID_ON if traffic.bid_on else None
