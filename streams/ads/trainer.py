"""Fine-tunes the cLSTM beside the learner, and lets a new version go live only if later clicks find it no worse.

It reads the clicks that the learner has sampled, so the cLSTM never learns a click before the blend has ranked it.
"""

import copy
import logging
import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import polars as pl
from msgspec.structs import replace

from models.ads.options import AdsOptions
from models.ads.tuning import Drift, reciprocal_ranks
from models.clstm.model import Clstm, DivergedError
from storage import forgotten, state
from storage.ads import reports, samples, versions
from storage.ads.versions import Live, Origin, OvertakenError
from storage.database import Connection, Database
from storage.leases import Lease

log = logging.getLogger(__name__)

_WATCHED_PER_STEP = 300
_MOST_JUDGED = 3_000
_FEWEST_OLDER = 1_000


class _Candidate(NamedTuple):
    model: Clstm
    origin: Origin


class Trainer:
    def __init__(self, db: Database, lease: Lease, options: AdsOptions) -> None:
        self._db, self._lease, self._options = db, lease, options
        self._basis: tuple[Live, int] | None = None
        self._model: Clstm | None = None
        self._candidate: _Candidate | None = None
        self._drift = Drift()
        self._learnt = self._tried = self._seen = 0  # batches of the journal
        self._due_at = 0.0

    def step(self) -> bool:
        if not self._options.use_clstm:
            return False
        with self._db.read() as conn:
            basis, latest = (versions.live(conn), forgotten.revision(conn)), samples.latest(conn)
        if basis != self._basis:
            self._load(basis)
        if basis[0].pinned or latest <= self._tried:
            return False
        if self._model is not None and latest > self._seen:
            with self._db.read() as conn:
                clicks = samples.after(conn, self._seen, _WATCHED_PER_STEP)
            self._drift.update(self._model, clicks)
        self._seen = latest
        if self._candidate is not None:
            if self._has_new_clicks():
                self._judge(self._candidate, basis)
        elif (self._drift.detected or time.monotonic() >= self._due_at) and self._has_new_clicks():
            self.fine_tune()
        return False

    def fine_tune(self) -> None:
        """Trains a candidate on the clicks that the live model has not learnt, and a sample of older ones."""
        options, drifted = self._options.clstm, self._drift.detected
        with self._db.read() as conn:
            self._tried = samples.latest(conn)
            most = samples.SLOTS if self._model is None else options.tune_examples // (2 * options.tune_rounds)
            fresh = samples.after(conn, self._learnt, most)
            wanted = most if self._model is None else max(fresh.height // 2, _FEWEST_OLDER)
            clicks = pl.concat([samples.until(conn, self._learnt, wanted), fresh])
        if drifted:
            self._tell("drifts")
        model = copy.copy(self._model) or Clstm(options)
        try:
            (model.fit if self._model is None else model.fine_tune)(clicks)
            self._candidate = _Candidate(model, Origin("drift" if drifted else "timer", self._tried))
        except DivergedError:
            log.warning("A fine-tune diverged, and is refused.")
            self._tell("refused")
        self._drift, self._due_at = Drift(), time.monotonic() + self._options.fine_tune_seconds

    def _load(self, basis: tuple[Live, int]) -> None:
        version = basis[0].version
        self._model, version = (versions.load(self._db, version, self._options.clstm) if version else None) or (None, 0)
        with self._db.read() as conn:
            found = next((found for found in versions.listed(conn) if found.version == version), None)
        self._learnt = self._tried = self._seen = found.meta.batch if found else 0
        if self._basis is None or self._basis[0] != basis[0] or found is None:
            # Until it has a model, it does not wait for the timer.
            self._due_at = time.monotonic() + self._options.fine_tune_seconds if found else 0.0
        self._basis, self._candidate, self._drift = basis, None, Drift()

    def _has_new_clicks(self) -> bool:
        with self._db.read() as conn:
            return samples.count_after(conn, self._tried, self._options.judging_clicks) >= self._options.judging_clicks

    def _judge(self, candidate: _Candidate, basis: tuple[Live, int]) -> None:
        with self._db.read() as conn:
            later = samples.after(conn, candidate.origin.batch, max(_MOST_JUDGED, self._options.judging_clicks))
        self._candidate = None
        mrr = float(reciprocal_ranks(candidate.model, later).mean())
        before = None if self._model is None else float(reciprocal_ranks(self._model, later).mean())
        if mrr < (before or 0):
            log.info("A fine-tune is refused: MRR %.3f on later clicks, against %.3f.", mrr, before)
            self._tell("refused")
            return
        origin = replace(candidate.origin, mrr=mrr, mrr_before=before)
        with suppress(OvertakenError):
            keep, accepted = self._options.models_kept, partial(_count, outcome="accepted")
            versions.promote(self._db, self._lease, candidate.model, origin, basis, keep, accepted)
            log.info("A fine-tune goes live: MRR %.3f on later clicks, against %.3f.", mrr, before or 0)

    def _tell(self, outcome: str) -> None:
        with self._db.write(self._lease) as conn:
            _count(conn, outcome)


def _count(conn: Connection, outcome: str) -> None:
    report = state.get(conn, reports.TRAINER, reports.TrainerReport)
    state.put(conn, reports.TRAINER, replace(report, **{outcome: getattr(report, outcome) + 1}))
