"""What the learner stores, and all that making a list needs of the models."""

from typing import NamedTuple

import msgspec

LONGEST_PHRASE = 4
"""In words."""
NAME_SHARE = 0.3
"""A phrase is a name if it accounts for this much of its rarest word's use."""

Weights = dict[str, int]
"""Terms or words, the strongest first, in thousandths of the strongest."""


class Usage(NamedTuple):
    """How a term is used."""

    queries: int
    """The distinct queries that hold it."""
    stop: bool
    shown: bool
    """Whether a list may name it: it is no stop word, and enough people typed it."""
    topics: bytes
    """Its main topics, the first first: pairs of little-endian uint16, a topic and its thousandths."""


class Profile(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """A term's place in the graph. Every term named here is one that lists may show."""

    rivals: Weights
    neighbours: Weights
    """The words typed with it."""
    hosts: Weights
    """For a word, the terms that it is most typical company for: the second hop from a seed without a profile."""


class TopicWords(msgspec.Struct, frozen=True):
    topic: int
    share: float
    """Of all tokens."""
    words: list[str]


class BusyTerm(msgspec.Struct, frozen=True):
    term: str
    searches: int
    """Of the queries that hold it."""


class Overview(msgspec.Struct, frozen=True):
    """The corpus as a whole. Both lists start with the largest."""

    busiest: list[BusyTerm] = []
    topics: list[TopicWords] = []


class Report(msgspec.Struct, frozen=True):
    """The learner's last round."""

    round: int = 0
    updated: float | None = None
    seconds: float = 0.0
    """The processor time that the learner used while it ran."""
    queries: int = 0
    words: int = 0
    phrases: int = 0
    topics: int = 0
    tokens: int = 0
    sweeps: float = 0.0
    """LightLDA's visits to tokens in all rounds so far, in sweeps of the corpus as it then was."""
    log_likelihood: float | None = None
    """Per token."""
    batch: int = 0
    """The last batch of the journal that it saw."""
    settings: tuple[int, ...] = ()
    """The options that it depended on."""
