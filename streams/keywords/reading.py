"""Making one list: reads a seed's market and its candidate queries, in one view of the database."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property
from itertools import islice
from math import log

from models.answers import Keyword, KeywordList, RelatedTerm
from models.keywords import market
from models.keywords.filters import Filters, Removed, as_typed, holds
from models.keywords.options import KeywordOptions
from models.keywords.profile import Profile, Usage
from models.keywords.ranking import Candidate, KeywordRanker, Market
from models.keywords.traffic import Period
from models.words import split_words
from storage import graph
from storage.database import Connection
from storage.keywords import index, terms

_OWN_CANDIDATES = 4
"""For each keyword wanted, how many of the seed's busiest queries compete for the place."""
_MOST_CANDIDATES = 10_000
_COMPANY_QUERIES = 100
_COMPANY_WORDS = 30
_ENOUGH_QUERIES = 10


class TermCache:
    """The terms that have been read since they last changed, those that do not exist included."""

    def __init__(self, conn: Connection) -> None:
        self.revision, self.queries = terms.revision(conn), terms.report(conn).queries
        self._usage: dict[str, Usage | None] = {}
        self._profiles: dict[str, Profile | None] = {}

    @property
    def is_full(self) -> bool:
        return len(self._usage) > 100_000 or len(self._profiles) > 5_000

    def usage(self, conn: Connection, names: Collection[str]) -> dict[str, Usage]:
        missing = [name for name in names if name not in self._usage]
        self._usage |= dict.fromkeys(missing) | terms.usage(conn, missing)
        return {name: found for name in names if (found := self._usage[name])}

    def profiles(self, conn: Connection, names: Collection[str]) -> dict[str, Profile]:
        missing = [name for name in names if name not in self._profiles]
        self._profiles |= dict.fromkeys(missing) | terms.profiles(conn, missing)
        return {name: found for name in names if (found := self._profiles[name])}


class Reading:
    def __init__(self, conn: Connection, cache: TermCache, seed: str, options: KeywordOptions) -> None:
        """`seed` is normalised, and has words."""
        self._conn, self._cache, self._options, self._filters = conn, cache, options, Filters(options)
        self._seed, self._term = seed, " ".join(split_words(seed))
        self._removed = Counter[str]()

    def keyword_list(self) -> KeywordList:
        top, related = self._options.top, self._related
        candidates = {each.traffic.query: each for each in self._candidates(self._term, _OWN_CANDIDATES * top)}
        for term, score in related.items():
            for each in self._candidates(term, round(top * (0.2 + 0.4 * score))):
                candidates.setdefault(each.traffic.query, each)
        names = {self._term, *self._term.split(" "), *related}.union(*(each.words for each in candidates.values()))
        company = {term: profile.neighbours for term, profile in self._cache.profiles(self._conn, related).items()}
        company[self._term] = self._profile.neighbours
        usage = self._cache.usage(self._conn, names)
        evidence = usage[self._term].queries if self._term in usage else len(self._own_queries)
        ranker = KeywordRanker(Market(self._term, evidence, related, company, usage, self._cache.queries), self._period)
        return self._list(related, ranker.rank(candidates.values(), top, self._removed))

    def paper_list(self, competitive: Mapping[str, float], found: Mapping[str, tuple[str, float]]) -> KeywordList:
        """What the paper's method found (words with scores; queries with a word and a score), through the filters."""
        usage, top = self._cache.usage(self._conn, competitive), self._options.top
        shown = (
            word for word in competitive if word in usage and usage[word].shown and not self._filters.denies([word])
        )
        keywords = [
            each.keyword(self._term, *found[each.traffic.query], None, self._period)
            for each in self._candidates(self._term, _MOST_CANDIDATES)
            if each.traffic.query in found
        ]
        keywords.sort(key=lambda item: (-item.score, -item.searches))
        return self._list({word: round(competitive[word], 3) for word in islice(shown, top)}, keywords[:top])

    def neighbourhood(self) -> market.Neighbourhood:
        own = {word: weight for word, weight in self._profile.neighbours.items() if not self._filters.denies([word])}
        return market.neighbourhood(self._term, own, self._related, self._cache.profiles(self._conn, self._related))

    def _list(self, related: Mapping[str, float], keywords: list[Keyword]) -> KeywordList:
        tally = index.tally(self._conn, self._search(self._term))
        self._removed.update({Removed.MIN_WORDS: tally.short, Removed.MIN_SEARCHES: tally.rare})
        return KeywordList(
            seed=self._seed,
            related=[RelatedTerm(as_typed(term), score) for term, score in related.items()],
            keywords=keywords,
            removed={str(name): self._removed[name] for name in Removed if self._removed[name]},
            reason=None if keywords else self._reason(),
        )

    @cached_property
    def _period(self) -> Period | None:
        totals = graph.totals(self._conn)
        return Period(totals.first_time, totals.clock) if totals.first_time and totals.clock else None

    @cached_property
    def _related(self) -> dict[str, float]:
        return market.related_terms(self._term, self._profile.rivals, self._filters, self._options.top)

    @cached_property
    def _profile(self) -> Profile:
        """The stored one or, for a seed too rare or too new to have one, the same two hops from its queries."""
        if stored := self._cache.profiles(self._conn, [self._term]):
            return stored[self._term]
        counts = Counter(word for words in self._own_queries for word in set(words))
        usage = self._cache.usage(self._conn, counts)
        telling = {word: log(2 + self._cache.queries / each.queries) for word, each in usage.items() if not each.stop}
        own = self._term.split(" ")
        company = Counter({word: counts[word] * rarity for word, rarity in telling.items() if word not in own})
        strongest = dict(company.most_common(_COMPANY_WORDS))
        nearest = market.second_hop(strongest, self._cache.profiles(self._conn, strongest))
        if 0 < len(self._own_queries) < _ENOUGH_QUERIES:  # the seed's own words say more than so little company
            nearest = market.main_parts(self._cache.usage(self._conn, market.runs(own))) or nearest
        neighbours = market.ranked(strongest)
        return Profile(market.advised(nearest, self._cache.profiles(self._conn, nearest)), neighbours, {})

    @cached_property
    def _own_queries(self) -> list[list[str]]:
        """The words of the seed's busiest queries, whatever the filters say."""
        rows = index.busiest(
            self._conn, self._search(self._term)._replace(min_words=1, min_searches=1), _COMPANY_QUERIES
        )
        return [words for row in rows if holds(" ".join(words := split_words(row.query)), self._term)]

    def _candidates(self, term: str, wanted: int) -> Iterator[Candidate]:
        """About `wanted` of the term's busiest queries that pass the filters. It reads on while most do not."""
        search, limit, seen, kept = self._search(term), max(wanted, 1), set(), 0
        while kept < wanted and limit <= _MOST_CANDIDATES:
            rows = index.busiest(self._conn, search, limit)
            for row in rows:
                words = split_words(row.query)
                spaced = " ".join(words)
                # A query with the seed in it is the seed's, even if it was found through a rival.
                if row.query in seen or not holds(spaced, term) or (term != self._term and holds(spaced, self._term)):
                    continue
                seen.add(row.query)
                if removed := self._filters.removes(row, words):
                    self._removed[removed] += 1
                else:
                    kept += 1
                    yield Candidate(row, words, term)
            if len(rows) < limit or 2 * kept >= wanted:
                return
            limit *= 4

    def _search(self, term: str) -> index.Search:
        words = term.split(" ")
        if len(words) == 1:
            return index.Search(term, "", self._options.min_words, self._options.min_searches)
        usage = self._cache.usage(self._conn, words)
        rarest = min(words, key=lambda word: usage[word].queries if word in usage else 0)
        text = self._seed if term == self._term else as_typed(term)
        return index.Search(rarest, text, self._options.min_words, self._options.min_searches)

    def _reason(self) -> str:
        if not self._own_queries:
            return "no query that was searched holds this seed"
        return "no query that holds this seed passed the filters"
