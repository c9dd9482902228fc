"""The ads learner: follows the journal and the catalogue, keeps the counts and the blend, and answers."""

import logging
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import ClassVar

import polars as pl
from msgspec.structs import replace

from models.ads import traffic
from models.ads.asks import CheckedAsk
from models.ads.learning import Learning
from models.ads.options import AdsOptions
from models.ads.rehearsal import Rehearsal
from models.answers import DEFAULT, Answer, Ranking, split_user_key
from storage import forgotten, journal, state
from storage.ads import answers, reports, samples, versions
from storage.ads.versions import Origin, OvertakenError
from storage.database import Connection, Database
from storage.leases import Lease
from storage.outbox import Urgency
from streams.ads import keys
from streams.ads.chores import Chores
from streams.ads.ranker import Ranker
from streams.options import Topic

log = logging.getLogger(__name__)

_EVENTS_PER_STEP = 60_000
_EVENTS_REHEARSED = 600_000
_SAMPLES_PER_STEP = 5_000
_TIDY_SECONDS = 5.0


class AdsLearner:
    topics: ClassVar[Sequence[Topic]] = (Topic.RANKINGS, Topic.USER_RANKINGS)
    keys_at_once: ClassVar[int] = 2_500

    def __init__(self, db: Database, lease: Lease, options: AdsOptions) -> None:
        self._db, self._lease, self._options = db, lease, options
        self._refresh = keys.Refresh()
        self._tidy_at, self._told_of_stock = 0.0, False
        self._load()

    def step(self) -> bool:
        try:
            self._ranker.refresh()
            more = self._follow_catalogue()
            if not self._progress.rebuilding:
                more |= self._follow_journal()
            if self._progress.rebuilding:
                self._rebuild()
                return True
            self._tidy()
        except OvertakenError:
            self._load()
            return True
        return more

    def answers(self, topic: Topic, due: Sequence[str]) -> list[Ranking | None]:
        self._ranker.refresh()
        pairs = [(answers.ANYONE, key) if topic == Topic.RANKINGS else split_user_key(key) for key in due]
        known = self._known(topic, pairs)
        asks = [CheckedAsk("" if query == DEFAULT else query, user or None) for user, query in known]
        rankings = dict(zip(known, self._ranker.rank(asks), strict=True))
        for (_, query), ranking in rankings.items():
            ranking.query = query
        return [rankings.get(pair) for pair in pairs]

    def note_sent(self, conn: Connection, topic: Topic, sent: Mapping[str, Answer | None]) -> None:
        rankings = [answer for answer in sent.values() if isinstance(answer, Ranking)]
        gone = set(forgotten.among(conn, pl.Series([ranking.user for ranking in rankings], dtype=pl.String)))
        answers.record(conn, [ranking for ranking in rankings if ranking.user not in gone])
        if topic == Topic.RANKINGS:
            answers.drop(conn, _frame([(answers.ANYONE, key) for key, answer in sent.items() if answer is None]))

    def settle(self) -> None:
        while True:
            self._ranker.refresh()
            with self._db.read() as conn:
                held = journal.extent(conn)
                waiting = journal.backlogs(conn).get(self._lease.name, journal.Backlog(held.events, None)).events
            if self._cursor >= held.last and not self._chores.pending(self._progress):
                return
            if waiting > _EVENTS_REHEARSED or self._cursor + 1 < held.first or self._chores.pending(self._progress):
                self.step()
                continue
            with suppress(OvertakenError):
                self._rehearse()
            self._load()

    def _load(self) -> None:
        self._ranker = Ranker(self._db, self._options, strict=True)
        self._learning = Learning(self._ranker.scorer, self._options)
        self._chores = Chores(self._db, self._ranker, self._learning)
        with self._db.read() as conn:
            self._cursor, self._progress = journal.cursor(conn, self._lease.name), reports.progress(conn)

    @contextmanager
    def _write(self) -> Iterator[Connection]:
        """Commits the counts, and the progress, with whatever else is written."""
        with self._db.write(self._lease) as conn:
            if forgotten.revision(conn) != self._ranker.forgotten_revision:
                raise OvertakenError
            yield conn
            self._save(conn)

    def _save(self, conn: Connection) -> None:
        self._ranker.shelf.save(conn, self._options.max_rows)
        reports.save_progress(conn, self._progress)

    def _follow_journal(self) -> bool:
        try:
            with self._db.read() as conn:
                if (batches := journal.read(conn, self._cursor, _EVENTS_PER_STEP)) is None:
                    return False
                events, last = forgotten.anonymise(conn, batches.events), journal.extent(conn).last
        except journal.JournalGapError:
            log.warning("The ads learner was away for longer than the journal reaches, and rebuilds from the graph.")
            with self._write() as conn:
                self._advance(conn, journal.extent(conn).last)
                self._progress = replace(self._progress, rebuilding=True)
            return True
        events = traffic.timed(events, self._ranker.scorer.weights())
        clicks = self._learning.learn(events)
        sampled = clicks.gather_every(1 + clicks.height // _SAMPLES_PER_STEP)
        with self._write() as conn:
            self._record(conn, events, sampled, batches.last, batches.arrived)
        return batches.last < last

    def _rehearse(self) -> None:
        parts: list[pl.DataFrame] = []
        last, ranker = self._cursor, self._ranker
        with self._db.read() as conn:
            while sum(map(len, parts)) < _EVENTS_REHEARSED and (batches := journal.read(conn, last)):
                parts.append(forgotten.anonymise(conn, batches.events))
                last = batches.last
            trains = self._options.use_clstm and not ranker.live.pinned
            older = samples.until(conn, self._cursor, samples.SLOTS) if trains else None
        events = traffic.timed(pl.concat(parts), self._ranker.scorer.weights())
        rehearsal = Rehearsal(self._learning, ranker.scorer.finder, self._options, older)
        clicks = rehearsal.play(events)

        def store(conn: Connection) -> None:
            self._record(conn, events, clicks, last, time.time())
            self._save(conn)

        if rehearsal.model is None:
            with self._write() as conn:
                store(conn)
        else:  # all at once, or a second attempt would teach the blend clicks that the cLSTM had learnt
            basis, keep = (ranker.live, ranker.forgotten_revision), self._options.models_kept
            versions.promote(self._db, self._lease, rehearsal.model, Origin("learn", last), basis, keep, store)

    def _record(self, conn: Connection, events: pl.DataFrame, clicks: pl.DataFrame, batch: int, arrived: float) -> None:
        self._advance(conn, batch)
        keys.mark_events(conn, events, arrived)
        if clicks.height:
            if self._options.use_clstm:
                samples.add(conn, traffic.trusted(clicks), batch)
            self._report(conn)
        if clicks.height or events["shown"].count():
            self._note_change()

    def _advance(self, conn: Connection, batch: int) -> None:
        journal.advance(conn, self._lease.name, batch)
        self._cursor = batch

    def _note_change(self, *, urgent: bool = False) -> None:
        self._progress = replace(self._progress, outdated=True)
        self._refresh.note_change(urgent=urgent)

    def _report(self, conn: Connection) -> None:
        learnt = self._ranker.scorer.weights()
        looks = learnt.looks.astype(float).round(3).tolist() if learnt.rated else None
        state.put(conn, reports.LEARNER, reports.LearnerReport(*self._learning.quality.figures(), looks))

    def _follow_catalogue(self) -> bool:
        if self._progress.catalogue == self._ranker.catalogue_revision:
            return False
        if not (self._ranker.scorer.finder.stock.unlisted or self._told_of_stock):
            log.info("The catalogue lists active ads, so only those rank. partial_catalogue lets other clicked ads in.")
            self._told_of_stock = True
        due, reached = self._chores.index_catalogue(self._progress.catalogue)
        with self._write() as conn:
            keys.mark(conn, due, Urgency.LIVE)
            if reached is not None:
                self._progress = replace(self._progress, catalogue=reached)
                self._note_change(urgent=True)
        return self._progress.catalogue != self._ranker.catalogue_revision

    def _rebuild(self) -> None:
        if not self._chores.is_rebuilding:
            with self._write() as conn:
                self._chores.clear(conn)
            return
        queries = self._chores.rebuild()
        with self._write() as conn:
            keys.mark(conn, keys.shared_keys(queries), Urgency.HISTORY)
            self._progress = replace(self._progress, rebuilding=bool(queries))
            self._note_change()

    def _tidy(self) -> None:
        """Withdraws users' expired rankings, and takes the background refresh a page further."""
        model, tidying = self._ranker.live.version, time.monotonic() >= self._tidy_at
        with self._db.read() as conn:
            expired = keys.expired(conn, self._options) if tidying else _frame([])
            refreshing = self._refresh.is_due(conn, self._progress, model)
        if tidying:
            self._tidy_at = time.monotonic() + _TIDY_SECONDS
        if refreshing or expired.height:
            with self._write() as conn:
                answers.drop(conn, expired)
                keys.mark(conn, expired, Urgency.HISTORY)
                if refreshing:
                    self._progress = self._refresh.advance(conn, self._progress, model)

    def _known(self, topic: Topic, pairs: list[tuple[str, str]]) -> list[tuple[str, str]]:
        if topic == Topic.RANKINGS:
            clicked = self._ranker.scorer.were_clicked([query for _, query in pairs])
            return [pair for pair, known in zip(pairs, clicked, strict=True) if known or pair[1] == DEFAULT]
        with self._db.read() as conn:
            return answers.among(conn, _frame([pair for pair in pairs if pair[0]])).rows()


def _frame(pairs: Sequence[tuple[str, str]]) -> pl.DataFrame:
    return pl.DataFrame(pairs, dict.fromkeys(answers.KEY, pl.String), orient="row")
