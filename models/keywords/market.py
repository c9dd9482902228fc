"""A seed's market: its related terms, and the words that are typed with them."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from models.keywords.filters import Filters, holds
from models.keywords.profile import LONGEST_PHRASE, Profile, Usage, Weights
from models.keywords.variants import Wordings

_WEAKEST, _WEAK, _CLIFF = 0.01, 0.1, 0.25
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
    """The best rivals, less other spellings of the seed or of each other, and phrases that only extend one."""
    seen, own = Wordings(), set(seed.split(" "))
    seen.add(seed.split(" "))
    found: dict[str, float] = {}
    best = last = 0
    for term, weight in rivals.items():
        words = term.split(" ")
        nested = own <= set(words) or own >= set(words)
        extends = any(rivals.get(part, 0) > weight / 2 for part in runs(words))
        if nested or extends or filters.denies(words) or not seen.add(words):
            continue
        best = best or weight
        # A market ends where the scores fall off a cliff.
        if len(found) == top or weight < _WEAKEST * best or (weight < _CLIFF * last and weight < _WEAK * best):
            break
        found[term], last = round(weight / best, 3), weight
    return found


def second_hop(company: Mapping[str, float], profiles: Mapping[str, Profile]) -> Weights:
    """For a seed without a profile: the terms that its `company` of words is typical of."""
    votes: defaultdict[str, float] = defaultdict(float)
    for word, weight in company.items():
        for term, typical in profiles[word].hosts.items() if word in profiles else ():
            votes[term] += weight * typical * (term not in company)
    return ranked(votes, _ADVISERS)


def runs(words: list[str]) -> list[str]:
    """The terms that a longer one may be made of."""
    sizes = range(1, min(len(words), LONGEST_PHRASE + 1))
    return [" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1)]


def main_parts(usage: Mapping[str, Usage]) -> Weights:
    """Of the known `runs` of a seed, those that are not inside another. The rarer, the more it says."""
    whole = [term for term in usage if not any(term != other and holds(other, term) for other in usage)]
    return ranked({term: usage[term].queries ** -0.5 for term in whole if not usage[term].stop})


def advised(nearest: Weights, profiles: Mapping[str, Profile]) -> Weights:
    """Terms near a seed, with the votes of their own rivals."""
    votes: defaultdict[str, float] = defaultdict(float)
    for term, weight in nearest.items():
        votes[term] += 500 * weight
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
