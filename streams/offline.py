"""`adtide learn`: the worker's inbox, fold and learners, driven in one process and without a broker.

A duty whose lease a running worker holds is left to that worker, and waited for.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext

import polars as pl

from storage import counted, dead_letters, inbox, journal, leases
from storage.database import Database
from storage.dead_letters import DeadLetter
from streams.duties import ADS, FOLD, LEARNERS, Duties
from streams.duty import Learner
from streams.fold import Fold
from streams.logs.reader import Chunk
from streams.tenure import Tenure

_POLL_SECONDS = 0.1


class OfflineLearning:
    def __init__(self, db: Database, duties: Duties, learners: Sequence[str], *, ranks: bool = True) -> None:
        """Without `ranks`, the events reach the graph but never the ads learner."""
        self._db, self._duties, self._names, self._ranks = db, duties, learners, ranks
        self._tenures: dict[str, Tenure] = {}
        self._fold: Fold | None = None
        self._learners: dict[str, Learner] = {}
        self._surely_alive_at = time.monotonic() + leases.SECONDS  # a killed process's leases have run out by then
        for name in LEARNERS:  # one that is not trained must still not be passed by the journal
            if self._holds(name):
                with db.write() as conn:
                    journal.follow(conn, name)

    def add(self, chunk: Chunk) -> None:
        """Returns once the chunk is in the graph. Rows that were counted before are left out."""
        now = time.time()
        with self._db.read() as conn:
            events = chunk.events.filter(counted.sift_events(conn, chunk.events).fresh)
        events = events.with_columns(pl.col("ts").clip(upper_bound=now), backfill=True, ranks=self._ranks)
        parcel = inbox.Parcel.of(events, now)
        with self._db.write() as conn:
            inbox.put(conn, [parcel])
            if chunk.refused and chunk.source:
                sifted = counted.sift_refusals(conn, chunk.source, [row.line for row in chunk.refused])
                fresh = (row for row, is_fresh in zip(chunk.refused, sifted.fresh, strict=True) if is_fresh)
                name = chunk.name.encode(errors="replace").decode()
                dead_letters.add(
                    conn, [DeadLetter(name, None, None, r.line, None, r.original, r.cause, r.detail) for r in fresh]
                )
                counted.mark(conn, sifted)
                dead_letters.prune(conn, self._duties.stream.dead_letters)
        self._drain()

    def settle(self, announced: Callable[[str], AbstractContextManager[object]] = nullcontext) -> None:
        """Returns once each learner has learnt the whole journal."""
        if self._fold:
            self._fold.settle()
        # One at a time in memory, and the ads learner last, since torch never leaves it.
        self._fold, self._learners = None, {name: each for name, each in self._learners.items() if name in self._names}
        with self._db.read() as conn:
            last = journal.extent(conn).last
        for name in sorted(self._names, key=ADS.__eq__):
            with announced(name):
                while not self._holds(name) and not self._was_learnt_elsewhere(name, last):
                    time.sleep(_POLL_SECONDS)
                if name in self._tenures:
                    self._learner(name).settle()
                    del self._learners[name]

    def close(self) -> None:
        for tenure in self._tenures.values():
            tenure.close()

    def _drain(self) -> None:
        while self._files_are_unfolded():
            if self._fold is None and self._holds(FOLD):
                self._fold = Fold(self._db, self._tenures[FOLD].lease, self._duties.stream)
            if not (self._fold and self._fold.step()) and not self._make_room():
                time.sleep(_POLL_SECONDS)

    def _files_are_unfolded(self) -> bool:
        with self._db.read() as conn:
            return inbox.holds_files(conn)

    def _make_room(self) -> bool:
        """A log that outgrows the journal is learnt as a stream, all but its last part. Says whether any was."""
        with self._db.read() as conn:
            if not journal.is_over(conn, self._duties.stream.journal_mb << 20):
                return False
        stepped = [self._learner(name).step() for name in LEARNERS if name in self._tenures]
        return any(stepped)

    def _holds(self, name: str) -> bool:
        if name not in self._tenures and (tenure := Tenure.take(self._db, name)):
            self._tenures[name] = tenure
        return name in self._tenures

    def _learner(self, name: str) -> Learner:
        if name not in self._learners:
            self._learners[name] = self._duties.learner(self._db, self._tenures[name].lease)
        return self._learners[name]

    def _was_learnt_elsewhere(self, name: str, batch: int) -> bool:
        with self._db.read() as conn:
            return journal.cursor(conn, name) >= batch and time.monotonic() > self._surely_alive_at
