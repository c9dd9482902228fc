"""Which seeds have a list on the topic, and when each is sent again.

Under heavy traffic every list changes all the time, and making one takes milliseconds. So changed seeds wait in
queues, each with a rate of its own, and a seed that changes again while it waits costs nothing more.
"""

import sys
import time
from collections.abc import Collection, Iterable
from itertools import islice

from models.answers import KeywordList
from models.keywords.filters import Filters, as_term
from models.keywords.options import KeywordOptions
from models.words import split_words
from storage import catalogue, outbox
from storage.database import Connection
from storage.keywords import terms
from storage.outbox import Urgency
from streams.allowance import Allowance
from streams.options import Topic

_REVISIONS = catalogue.seeds_revision, catalogue.revision


class _Queue:
    def __init__(self, urgency: Urgency, rate: float) -> None:
        """At most `rate` seeds a second leave it, and as many at once."""
        self.urgency, self._allowance = urgency, Allowance(rate, most=rate)
        self.waiting: dict[str, float] = {}

    def add(self, seeds: Iterable[str], since: float) -> None:
        for seed in seeds:
            self.waiting.setdefault(seed, since)

    def take(self) -> dict[str, float]:
        seeds = list(islice(self.waiting, self._allowance.left()))
        self._allowance.spend(len(seeds))
        return {seed: self.waiting.pop(seed) for seed in seeds}


class PublishedSeeds:
    """The watched seeds, the catalogue's keywords and the busiest words."""

    def __init__(self, conn: Connection, options: KeywordOptions) -> None:
        self._options, self._filters = options, Filters(options)
        self.all = terms.published_seeds(conn, Topic.KEYWORDS)
        self._watched: set[str] = set()
        self._busiest = set(self.all)
        self._listed: dict[str, Collection[str]] = {}
        self._revisions = -1, 0
        self._own_words: dict[str, set[str]] = {}
        self._listen(self.all, ())
        self._rival_words: dict[str, set[str]] = {}
        self._watched_news, self._other_news = _Queue(Urgency.LIVE, 40), _Queue(Urgency.LIVE, 10)
        self._history, self._refresh = _Queue(Urgency.HISTORY, 20), _Queue(Urgency.REFRESH, 10)
        self._queues = self._watched_news, self._other_news, self._history, self._refresh
        self.refresh()  # whatever was waiting when the last learner ended

    @property
    def terms(self) -> set[str]:
        """The seeds whose profiles every round renews."""
        return set(map(as_term, self._watched | self._busiest))

    @property
    def queued(self) -> int:
        return sum(len(queue.waiting) for queue in self._queues)

    def is_outdated(self, conn: Connection) -> bool:
        return tuple(revision(conn) for revision in _REVISIONS) != self._revisions

    def update(self, conn: Connection) -> None:
        """Reads who is wanted, and marks those who came and went."""
        # The revisions first: what is committed between these reads is then read again, and never missed.
        since, self._revisions = self._revisions[1], (catalogue.seeds_revision(conn), catalogue.revision(conn))
        for ad in catalogue.changes(conn, since):
            self._listed.pop(ad.ad, None)
            if ad.status == "active" and ad.keywords:
                self._listed[ad.ad] = tuple(map(sys.intern, ad.keywords))  # ads share most of their keywords
        watched = catalogue.seeds(conn)
        words = [busy.term for busy in terms.overview(conn).busiest if " " not in busy.term]
        words = [word for word in words if not self._filters.denies([word])]
        most = self._options.published_words
        self._busiest = {*words[:most], *self._busiest.intersection(words[: most * 3 // 2])}
        wanted = watched.union(self._busiest, *self._listed.values()) - {""}
        gone, new = self.all - wanted, wanted - self.all
        outbox.mark(conn, Topic.KEYWORDS, gone | (watched - self._watched), Urgency.LIVE)
        outbox.mark(conn, Topic.KEYWORDS, new - watched, Urgency.REFRESH)
        self._listen(new, gone)
        self._rival_words = {seed: words for seed, words in self._rival_words.items() if seed in watched}
        self.all, self._watched = wanted, watched

    def answered(self, answer: KeywordList) -> None:
        """A watched seed's list also changes with its rivals' queries."""
        for queue in self._queues:
            queue.waiting.pop(answer.seed, None)
        if answer.seed in self._watched:
            self._rival_words[answer.seed] = {_trigger(related.term) for related in answer.related}

    def touch(self, words: set[str], risen: set[str], since: float, *, backfill: bool) -> None:
        """Queries with these `words` changed. Those with `risen` have entered a tier, and so may enter a list."""
        watched = self._holding(words) & self._watched
        watched.update(seed for seed, rivals in self._rival_words.items() if not rivals.isdisjoint(words))
        (self._history if backfill else self._watched_news).add(watched, since)
        (self._history if backfill else self._other_news).add(self._holding(risen) - watched, since)

    def refresh(self) -> None:
        """Any list may have changed."""
        self._watched_news.add(self._watched, time.time())
        self._refresh.add(self.all, time.time())

    def take_due(self) -> list[tuple[Urgency, dict[str, float]]]:
        """The seeds whose turn it is, each with the time since which its list is out of date."""
        return [(queue.urgency, seeds) for queue in self._queues if (seeds := queue.take())]

    def _listen(self, new: Iterable[str], gone: Iterable[str]) -> None:
        for seed in new:
            self._own_words.setdefault(_trigger(seed), set()).add(seed)
        for seed in gone:
            word = _trigger(seed)
            self._own_words[word].remove(seed)
            if not self._own_words[word]:
                del self._own_words[word]

    def _holding(self, words: set[str]) -> set[str]:
        return {seed for word in words for seed in self._own_words.get(word, ())}


def _trigger(term: str) -> str:
    """One word that every query with the term holds. The longest tends to be the rarest."""
    return max(split_words(term), key=len, default="")
