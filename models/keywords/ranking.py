"""Orders a seed's candidate queries: relevance, times traffic, times how few others bid on it."""

import struct
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from math import log, log1p, sqrt
from typing import NamedTuple

from models.answers import Keyword
from models.keywords.filters import Removed, as_typed
from models.keywords.profile import NAME_SHARE, Usage, Weights
from models.keywords.traffic import Period, Traffic
from models.keywords.variants import Wordings

_UNKNOWN_WORD = Usage(queries=1, stop=False, shown=False, topics=b"")
_OFF_TOPIC, _DOUBTFUL, _FEW = 0.02, 0.15, 3
_SURE_QUERIES, _AGREEMENT = 10, 0.35
_WHOLE = 1_000_000
_RAGGED = 0.3
_STRAYED = 0.4
_BARE_FIT = 0.15
_USUAL_COMPETITION = 0.3
_REPEAT = 0.8
"""Each further keyword through the same word or rival keeps this much of its score, so that a list has range."""


class Candidate(NamedTuple):
    """A query that holds `term`: the seed if it can, or else a related term."""

    traffic: Traffic
    words: list[str]
    term: str

    def keyword(self, seed: str, via: str, score: float, topic: int | None, period: Period | None) -> Keyword:
        return Keyword(
            keyword=self.traffic.query,
            kind="expansion" if self.term == seed else "competitor",
            via=as_typed(via),
            score=round(score, 4),
            searches=self.traffic.volume,
            clicks=self.traffic.clicks,
            competition=self.traffic.competition,
            trend=self.traffic.trend(period),
            topic=topic,
        )


class Market(NamedTuple):
    seed: str
    evidence: int
    """How many queries hold the seed."""
    related: Mapping[str, float]
    company: Mapping[str, Weights]
    """The neighbours of the seed and of each related term."""
    usage: Mapping[str, Usage]
    """Of those terms, and of the words of the seed and the candidates."""
    queries: int
    """The size of the corpus."""


class _Scored(NamedTuple):
    score: float
    relevance: float
    via: str
    candidate: Candidate


class KeywordRanker:
    def __init__(self, market: Market, period: Period | None) -> None:
        self._market, self._period = market, period
        words = market.seed.split(" ")
        self._own = {*words, *market.company[market.seed]}
        # "dog food" describes, and a query with neither word has strayed. "home depot" names, and lowes has not.
        rarest = min(market.usage.get(word, _UNKNOWN_WORD).queries for word in words)
        self._describes = set(words) if market.evidence < NAME_SHARE * rarest else set()
        self._votes: defaultdict[str, float] = defaultdict(float)
        self._voters = sum(market.related.values())
        for term, weight in market.related.items():
            for word in market.company.get(term, ()):
                self._votes[word] += weight
        own_topics, rivals_topics = self._mixture({market.seed: 1}), self._mixture(market.related)
        topics = own_topics + rivals_topics
        self._seed_topics = {topic: weight / max(topics.values()) for topic, weight in topics.items()}
        # Rivals found from a handful of queries are guesses, unless LightLDA puts them in the seed's topics too.
        agreement = sum(sqrt(weight * rivals_topics[topic]) for topic, weight in own_topics.items()) / _WHOLE
        self._sureness = 1 if agreement >= _AGREEMENT else min(market.evidence / _SURE_QUERIES, 1) ** 3
        self._words: dict[str, tuple[float, float]] = {}

    def rank(self, candidates: Iterable[Candidate], top: int, removed: Counter[str]) -> list[Keyword]:
        """The best `top`. What is off the seed's topic, or repeats a better keyword, is counted in `removed`."""
        least = _OFF_TOPIC if self._sureness == 1 else _DOUBTFUL
        seen, repeats, kept = Wordings(), Counter[str](), list[_Scored]()
        for each in sorted(map(self._score, candidates), key=lambda each: (-each.score, each.candidate.words)):
            # A list is not padded with doubtful keywords, but a few are better than none.
            if each.relevance < (_DOUBTFUL if len(kept) >= _FEW else least):
                removed[Removed.OFF_TOPIC] += 1
            elif seen.add(self._content(each.candidate.words)):
                kept.append(each._replace(score=each.score * _REPEAT ** repeats[each.via]))
                repeats[each.via] += 1
            else:
                removed[Removed.NEAR_DUPLICATE] += 1
        return [self._keyword(each) for each in sorted(kept, key=lambda each: -each.score)[:top]]

    def _score(self, candidate: Candidate) -> _Scored:
        relevance, via = self._relevance(candidate)
        traffic = candidate.traffic
        competition, trend = traffic.competition, traffic.trend(self._period)
        reach = log1p(traffic.volume) / (log1p(traffic.volume) + 2)
        openness = 1 - 0.6 * (_USUAL_COMPETITION if competition is None else competition)
        rising = 1 if trend is None else min(max(trend, 0.25), 4) ** 0.2
        return _Scored(relevance * reach * openness * rising, relevance, via, candidate)

    def _relevance(self, candidate: Candidate) -> tuple[float, str]:
        """From 0 to 1, with the word or the rival that the query is reached through."""
        words, term = candidate.words, candidate.term
        content = self._content(words)
        extra = [word for word in content if word not in term.split(" ")]
        fit, via = _BARE_FIT, term
        if extra:
            weights = [self._word(word)[0] for word in extra]
            fits = [weight * self._fit(word, term) for word, weight in zip(extra, weights, strict=True)]
            fit, via = sum(fits) / sum(weights), extra[fits.index(max(fits))]
        # A query that starts or ends with a stop word is mostly an address, or was cut short.
        whole = 1 if content[:1] == words[:1] and content[-1:] == words[-1:] else _RAGGED
        if term == self._market.seed:
            return whole * (0.25 + 0.75 * fit if extra else fit), via
        sure = self._sureness
        if self._describes and self._describes.isdisjoint(words):
            sure *= _STRAYED
        return whole * sure * 0.8 * self._market.related[term] ** 0.3 * fit**1.5, term

    def _fit(self, word: str, term: str) -> float:
        """How much a word belongs to the market. A term cannot vouch for its own queries: "target heart rate"."""
        weight = self._market.related.get(term, 0)
        votes = self._votes.get(word, 0) - weight * (word in self._market.company.get(term, ()))
        with_rivals = min(max(votes, 0) / (0.5 + 0.5 * (self._voters - weight)), 1)
        with_seed = (0.3 if term == self._market.seed else 0.7) * (word in self._own)
        return 1 - (1 - with_seed) * (1 - 0.7 * with_rivals) * (1 - 0.7 * self._word(word)[1])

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

    def _mixture(self, terms: Mapping[str, float]) -> Counter[int]:
        """The weighted terms' topics, in parts of `_WHOLE`."""
        mixture, total = Counter[int](), 1000 * sum(terms.values())
        for term, weight in terms.items():
            for topic, share in self._topics(term):
                mixture[topic] += round(_WHOLE * weight * share / total)
        return mixture

    def _keyword(self, scored: _Scored) -> Keyword:
        score, _, via, candidate = scored
        topics: defaultdict[int, float] = defaultdict(float)
        for word in self._content(candidate.words):
            for topic, share in self._topics(word):
                # Leaning towards the market's topics gathers a list into a few ad groups.
                topics[topic] += self._word(word)[0] * share * (0.2 + self._seed_topics.get(topic, 0))
        main = max(topics, key=topics.__getitem__, default=None)
        return candidate.keyword(self._market.seed, via, score, main, self._period)
