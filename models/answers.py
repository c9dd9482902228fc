"""What adtide answers: the same values go to the topics, HTTP and the command line."""

import time
from datetime import UTC, datetime
from typing import Literal

import msgspec

DEFAULT = "DEFAULT"
"""The key of the ranking for any query. No query can take it, as queries are in lower case."""


def fresh_version() -> int:
    return time.time_ns() // 1000


def _now() -> datetime:
    return datetime.now(UTC).replace(microsecond=0)


class Answer(msgspec.Struct, kw_only=True, gc=False):
    version: int = msgspec.field(default_factory=fresh_version)
    updated: datetime = msgspec.field(default_factory=_now)


class RankedAd(msgspec.Struct, gc=False):
    """`score` only orders. `p_click` is the calibrated chance of a click in the top slot, once events carry `shown`."""

    ad: str
    score: float
    p_click: float | None
    reason: str


class Ranking(Answer, gc=False):
    """Ads for a query, best first. `basis` says what the ranking rests on, and `model` is the cLSTM's version."""

    query: str
    user: str | None
    basis: Literal["query", "words", "popular"]
    model: int | None
    ads: list[RankedAd]


class RelatedTerm(msgspec.Struct, gc=False):
    term: str
    score: float


class Keyword(msgspec.Struct, gc=False):
    """A query that people searched. An `expansion` holds the seed, and a `competitor` a related term instead."""

    keyword: str
    kind: Literal["expansion", "competitor"]
    via: str
    score: float
    searches: int
    clicks: int
    competition: float | None
    trend: float | None
    topic: int | None


class KeywordList(Answer, gc=False):
    """A seed's rivals and long-tail keywords, best first.

    `removed` counts what each filter took out, and `reason` says why a list is empty.
    """

    seed: str
    related: list[RelatedTerm]
    keywords: list[Keyword]
    removed: dict[str, int] = msgspec.field(default_factory=dict)
    reason: str | None = None


def user_key(user: str, query: str) -> str:
    """The key on `user-rankings`."""
    return f"{user}\t{query}"


def split_user_key(key: str) -> tuple[str, str]:
    user, _, query = key.rpartition("\t")
    return user, query
