"""A seed's market: its related terms, and the words that are typed with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from models.keywords.filters import Filters
from models.keywords.profile import Profile, Weights
from models.keywords.variants import Wordings

_WEAKEST_RIVAL = 0.05
_ADVISERS = 10


class Link(NamedTuple):
    """An edge of the graph. `weight` is 1 for the term's strongest."""

    term: str
    word: str
    weight: float


class Neighbourhood(NamedTuple):
    """The two hops from a seed to its rivals: `links` join each of them to `words`."""

    seed: str
    words: list[str]
    rivals: dict[str, float]
    links: list[Link]


def related_terms(seed: str, rivals: Weights, filters: Filters, top: int) -> dict[str, float]:
    """The best rivals, less other spellings of the seed or of each other, and phrases that only extend a word."""
    seen, own = Wordings(), set(seed.split(" "))
    seen.add(seed.split(" "))
    found: dict[str, int] = {}
    for term, weight in rivals.items():
        words = term.split(" ")
        nested = own <= set(words) or own >= set(words)
        extends = len(words) > 1 and any(rivals.get(word, 0) > weight / 2 for word in words)
        if len(found) < top and not (nested or extends or filters.denies(words)) and seen.add(words):
            found[term] = weight
    best = max(found.values(), default=1)
    return {term: round(weight / best, 3) for term, weight in found.items() if weight >= _WEAKEST_RIVAL * best}


def second_hop(company: Mapping[str, float], profiles: Mapping[str, Profile]) -> Weights:
    """For a seed without a profile: the terms that its `company` of words is typical of."""
    votes: defaultdict[str, float] = defaultdict(float)
    for word, weight in company.items():
        for term, typical in profiles[word].hosts.items() if word in profiles else ():
            votes[term] += weight * typical * (term not in company)
    return ranked(votes, _ADVISERS)


def advised(nearest: Weights, profiles: Mapping[str, Profile]) -> Weights:
    """The terms of `second_hop`, with the votes of their own rivals."""
    votes: defaultdict[str, float] = defaultdict(float)
    for term, weight in nearest.items():
        votes[term] += 1000 * weight
        for rival, share in profiles[term].rivals.items() if term in profiles else ():
            votes[rival] += weight * share
    return ranked(votes)


def neighbourhood(seed: str, own: Weights, related: dict[str, float], profiles: Mapping[str, Profile]) -> Neighbourhood:
    """Only words that the seed shares with a rival are named, as a single query could be one person's."""
    company = {term: profiles[term].neighbours for term in related if term in profiles}
    sharers = Counter(word for words in company.values() for word in words)
    words = sorted((word for word in own if sharers[word]), key=lambda word: -own[word] * sharers[word])[:12]
    links = [
        Link(term, word, weights[word] / 1000)
        for term, weights in ({seed: own} | company).items()
        for word in words
        if word in weights
    ]
    return Neighbourhood(seed, words, related, links)


def ranked(votes: Mapping[str, float], count: int | None = None) -> Weights:
    order = sorted((term for term in votes if votes[term]), key=votes.__getitem__, reverse=True)[:count]
    return {term: round(1000 * votes[term] / votes[order[0]]) for term in order}
