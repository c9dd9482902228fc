"""The keywords learner. Queries reach the lists at once; rivals and topics follow in rounds."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar

import polars as pl

from models.answers import Answer, KeywordList
from models.graph import SEARCHERS
from models.keywords.corpus import Corpus, usable
from models.keywords.options import KeywordOptions
from storage import bulk, journal, outbox, schema
from storage.database import Connection, Database
from storage.keywords import index
from storage.leases import Lease
from streams.keywords.filing import Filing
from streams.keywords.rounds import Rounds, settings_of
from streams.keywords.seeds import PublishedSeeds
from streams.keywords.suggester import Suggester
from streams.options import Topic

log = logging.getLogger(__name__)

_EVENTS_AT_ONCE = 50_000
_EVENTS_WHEN_SETTLING = 200_000
_QUERIES_A_SECOND, _TERMS_A_SECOND = 20_000, 2_000
"""The pause after a round follows from its size, which keeps rounds to about a fifth of a core."""
_LITTLE_NEWS = 0.001
_PAUSE_FOR_LITTLE = 5


class KeywordsLearner:
    topics: ClassVar[Sequence[Topic]] = (Topic.KEYWORDS,)
    keys_at_once: ClassVar[int] = 200

    def __init__(self, db: Database, lease: Lease, options: KeywordOptions) -> None:
        self._db, self._lease, self._options = db, lease, options
        self._suggester, self._rounds = Suggester(db, options), Rounds(db, lease, options)
        self._corpus = Corpus(options.max_queries)
        self._filing = Filing(db, lease, options.min_searches)
        with db.read() as conn:
            self._rebuilding = index.is_behind(conn)
            self._seeds = PublishedSeeds(conn, options)
        self._loaded = not self._filing.cursor
        """Whether the corpus has seen all that came before the cursor."""
        self._news, self._queued = 0, -1
        self._round: Iterator[None] | None = None
        self._rested = float("-inf")

    def step(self) -> bool:
        followed = self._follow(_EVENTS_AT_ONCE)
        if self._round is None and self._round_is_due():
            self._round = self._learn()
        if self._round is not None and next(self._round, True):
            self._round = None
        self._mark()
        return followed or self._round is not None

    def answers(self, topic: Topic, keys: Sequence[str]) -> list[KeywordList | None]:
        return [self._suggester.suggest(key) if key in self._seeds.all else None for key in keys]

    def note_sent(self, conn: Connection, topic: Topic, sent: Mapping[str, Answer | None]) -> None:
        for answer in sent.values():
            if isinstance(answer, KeywordList):
                self._seeds.answered(answer)

    def settle(self) -> None:
        while self._follow(_EVENTS_WHEN_SETTLING):
            pass
        self._round = None
        if self._is_outdated():
            for _ in self._learn(everything=True):
                pass
            with self._db.write(self._lease) as conn:
                outbox.mark_all(conn, Topic.KEYWORDS)

    def _follow(self, events: int) -> bool:
        """Indexes the journal's next batches, and says whether more are waiting."""
        try:
            with self._db.read() as conn:
                batches, last = journal.read(conn, self._filing.cursor, events), journal.extent(conn).last
        except journal.JournalGapError:
            self._start_over()
            return True
        if batches is None:
            return False
        changed = usable(batches.queries)
        moved = self._filing.follow(changed, batches.last)
        self._news += moved.height
        self._corpus.add(changed)
        if self._seeds.all:
            words, risen = self._listable_words(changed), self._listable_words(moved)
            self._seeds.touch(words, risen, batches.arrived, backfill=batches.events["backfill"].all())
        return batches.last < last

    def _listable_words(self, queries: pl.DataFrame) -> set[str]:
        long_tail = (
            pl.col("words").list.len() >= self._options.min_words,
            pl.col("volume") >= self._options.min_searches,
        )
        return set(queries.filter(long_tail)["words"].explode().unique().drop_nulls())

    def _start_over(self) -> None:
        log.info("The journal no longer reaches back to the keywords learner, which now rebuilds from the graph.")
        self._filing.start_over()
        self._rebuilding, self._loaded, self._round = True, False, None

    def _is_outdated(self) -> bool:
        report, cursor = self._rounds.report, self._filing.cursor
        learnt = report.batch == cursor and report.settings == settings_of(self._options) and self._filing.is_complete
        return self._rebuilding or (cursor > 0 and not learnt)

    def _round_is_due(self) -> bool:
        last = self._rounds.report
        pause = max(1, last.queries / _QUERIES_A_SECOND + (last.words + last.phrases) / _TERMS_A_SECOND)
        if self._news < _LITTLE_NEWS * last.queries:
            pause *= _PAUSE_FOR_LITTLE
        return self._rebuilding or (self._is_outdated() and time.monotonic() >= self._rested + pause)

    def _learn(self, *, everything: bool = False) -> Iterator[None]:
        if not self._loaded:
            everything |= self._rebuilding
            yield from self._load()
        queries = self._corpus.queries()
        changed, self._news = 1 if everything else self._news / max(queries.height, 1), 0
        yield from self._rounds.run(queries, self._filing.cursor, changed, self._seeds.terms)
        self._filing.complete()
        self._rested = time.monotonic()
        self._seeds.refresh()
        with self._db.write(self._lease) as conn:
            self._seeds.update(conn)

    def _load(self) -> Iterator[None]:
        """Reads the corpus from the graph, while the journal is followed in between."""
        for rows in map(usable, bulk.scan(self._db, schema.queries, ("searches", "clicks", "slow", *SEARCHERS))):
            self._corpus.add(rows)
            if self._rebuilding:
                self._filing.rebuild(rows)
            yield
        with self._db.write(self._lease) as conn:
            index.set_behind(conn, False)
        self._rebuilding, self._loaded = False, True

    def _mark(self) -> None:
        with self._db.read() as conn:
            outdated = self._seeds.is_outdated(conn)
        due = self._seeds.take_due()
        if outdated or due or (self._queued and not self._seeds.queued):
            with self._db.write(self._lease) as conn:
                if outdated:
                    self._seeds.update(conn)
                for urgency, seeds in due:
                    outbox.mark(conn, Topic.KEYWORDS, seeds, urgency, since=min(seeds.values()))
                outbox.set_queued(conn, Topic.KEYWORDS, self._seeds.queued)
            self._queued = self._seeds.queued
