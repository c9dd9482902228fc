"""Orders a seed's candidate queries: relevance, times traffic, times how few others bid on it."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log, log1p, sqrt
from typing import NamedTuple

from models.answers import Keyword
from models.keywords.filters import Removed
from models.keywords.profile import Usage, Weights
from models.keywords.traffic import Period, Traffic
from models.keywords.variants import Wordings
from models.words import join_words

_UNKNOWN_WORD = Usage(1, False, b"")
_LEAST_FIT = 0.1
_BARE_FIT = 0.15
_USUAL_COMPETITION = 0.3
_REPEAT = 0.8
"""Each further keyword through the same word or rival keeps this much of its score, so that a list has range."""


class Candidate(NamedTuple):
    """A query that holds `term`: the seed if it can, or else a related term."""

    traffic: Traffic
    words: list[str]
    term: str


class Market(NamedTuple):
    seed: str
    related: Mapping[str, float]
    company: Mapping[str, Weights]
    """The neighbours of the seed and of each related term."""
    usage: Mapping[str, Usage]
    """Of those terms, and of the candidates' words."""
    queries: int
    """The size of the corpus."""


class Ranker:
    def __init__(self, market: Market, period: Period | None) -> None:
        self._market, self._period = market, period
        self._voters = {market.seed: 2.0, **market.related}
        self._votes: defaultdict[str, float] = defaultdict(float)
        topics: defaultdict[int, float] = defaultdict(float)
        for term, weight in self._voters.items():
            for word in market.company.get(term, ()):
                self._votes[word] += weight
            for topic, share in self._topics(term):
                topics[topic] += weight * share
        main = max(topics.values(), default=1)
        self._seed_topics = {topic: share / main for topic, share in topics.items()}
        self._words: dict[str, tuple[float, float]] = {}

    def rank(self, candidates: Iterable[Candidate], top: int, removed: Counter[str]) -> list[Keyword]:
        """The best `top`. What is off the seed's topic, or repeats a better keyword, is counted in `removed`."""
        scored = sorted(((*self._score(each), each) for each in candidates), key=lambda item: (-item[0], item[2].words))
        seen, repeats, kept = Wordings(), Counter[str](), []
        for score, via, candidate in scored:
            if not score:
                removed[Removed.OFF_TOPIC] += 1
            elif seen.add(self._content(candidate.words)):
                kept.append((score * _REPEAT ** repeats[via], via, candidate))
                repeats[via] += 1
            else:
                removed[Removed.NEAR_DUPLICATE] += 1
        kept.sort(key=lambda item: -item[0])
        return [self._keyword(*item) for item in kept[:top]]

    def _score(self, candidate: Candidate) -> tuple[float, str]:
        """With the word or the rival that it was reached through."""
        own, is_expansion = candidate.term.split(" "), candidate.term == self._market.seed
        extra = [word for word in self._content(candidate.words) if word not in own]
        fit, via = _BARE_FIT, candidate.term
        if extra:
            weights = [self._word(word)[0] for word in extra]
            fits = [weight * self._fit(word, candidate.term) for word, weight in zip(extra, weights, strict=True)]
            fit, via = sum(fits) / sum(weights), extra[fits.index(max(fits))]
        if is_expansion:
            relevance = 0.4 + 0.6 * fit if extra else fit
        else:
            relevance, via = (
                0.8 * sqrt(self._market.related[candidate.term]) * fit * (fit >= _LEAST_FIT),
                candidate.term,
            )
        traffic = candidate.traffic
        competition, trend = traffic.competition, traffic.trend(self._period)
        reach = log1p(traffic.volume) / (log1p(traffic.volume) + 2)
        openness = 1 - 0.6 * (_USUAL_COMPETITION if competition is None else competition)
        return relevance * reach * openness * (1 if trend is None else min(max(trend, 0.25), 4) ** 0.2), via

    def _fit(self, word: str, term: str) -> float:
        """How much a word belongs to the market. Its query's term has no vote, or "target heart rate" would pass."""
        votes = self._votes.get(word, 0) - self._voters[term] * (word in self._market.company.get(term, ()))
        return 1 - (1 - max(votes, 0) / (abs(votes) + 1)) * (1 - self._word(word)[1])

    def _word(self, word: str) -> tuple[float, float]:
        """How telling it is, and how much of it lies in the market's topics."""
        if word not in self._words:
            rarity = log(2 + self._market.queries / self._market.usage.get(word, _UNKNOWN_WORD).queries)
            on_topic = sum(share * self._seed_topics.get(topic, 0) for topic, share in self._topics(word))
            self._words[word] = rarity, min(on_topic / 1000, 1)
        return self._words[word]

    def _content(self, words: list[str]) -> list[str]:
        usage = self._market.usage
        return [word for word in words if not usage.get(word, _UNKNOWN_WORD).stop]

    def _topics(self, term: str) -> Iterable[tuple[int, int]]:
        return struct.iter_unpack("<HH", self._market.usage.get(term, _UNKNOWN_WORD).topics)

    def _keyword(self, score: float, via: str, candidate: Candidate) -> Keyword:
        topics: defaultdict[int, float] = defaultdict(float)
        for word in self._content(candidate.words):
            for topic, share in self._topics(word):
                # Leaning towards the market's topics gathers a list into a few ad groups.
                topics[topic] += self._word(word)[0] * share * (0.2 + self._seed_topics.get(topic, 0))
        traffic = candidate.traffic
        return Keyword(
            keyword=traffic.query,
            kind="expansion" if candidate.term == self._market.seed else "competitor",
            via=join_words(via.split(" ")),
            score=round(score, 4),
            searches=traffic.volume,
            clicks=traffic.clicks,
            competition=traffic.competition,
            trend=traffic.trend(self._period),
            topic=max(topics, key=topics.__getitem__, default=None),
        )
