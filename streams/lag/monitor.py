"""A worker's heartbeat, and the samples from which trends and charts are made."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

import psutil

from models.errors import UserError
from storage.ads import reports
from storage.database import Database
from storage.vitals import samples, workers
from streams.kafka.cluster import Cluster
from streams.lag.probe import Probe
from streams.lag.report import State
from streams.lag.verdict import judge
from streams.tenure import holder_name

log = logging.getLogger(__name__)

_EVERY = 2.0
_SAMPLING_SHARE = 0.02  # of a core: counting the due answers takes longer when millions are due
_THIN_EVERY = 60.0
_RARELY = 12.0  # for samples while nothing moves, and for memory; under the time after which ingest is `stalled`


class Monitor:
    """It runs on threads of the worker's own process, so that it falls silent when that is frozen."""

    def __init__(self, db: Database, cluster: Cluster, roles: Sequence[str]) -> None:
        self._db, self._roles, self._probe = db, roles, Probe(cluster)
        self._thinned = self._weighed = self._resting_until = 0.0
        self._memory = 0
        self._marks: object = None

    def start(self) -> None:
        with self._db.write() as conn:
            workers.enrol(conn, holder_name())
        # Apart, so that a broker that is away does not stop the heartbeat.
        for work, core_share in ((self._beat, 1), (self._sample, _SAMPLING_SHARE)):
            threading.Thread(target=_repeat, args=(work, core_share), daemon=True).start()

    def _beat(self) -> None:
        if time.monotonic() > self._weighed + _RARELY:
            self._memory = sum(map(_resident_bytes, [psutil.Process(), *psutil.Process().children()]))
            self._weighed = time.monotonic()
        with self._db.write() as conn:
            workers.beat(conn, holder_name(), self._roles, self._memory)

    def _sample(self) -> None:
        if time.monotonic() < self._resting_until:
            return
        with self._db.read() as conn:
            if any(each.time > time.time() - _EVERY for each in samples.since(conn, time.time())):
                return  # another worker has taken this one
            quality = reports.read(conn).learner
        seen = self._probe.look(self._db)
        lag, totals = judge(seen), seen.progress.totals
        if seen.marks == self._marks and lag.state is State.OK:
            self._resting_until = time.monotonic() + _RARELY - _EVERY
        self._marks = seen.marks
        figures: dict[str, float | None] = {
            "searches": totals.searches,
            "clicks": totals.clicks,
            "mrr": quality.mrr,
            "baseline_mrr": quality.baseline_mrr,
            "answers": sum(sent.answers for sent in seen.progress.sent.values()),
            "ingest_seconds": lag.seconds,
            **{
                f"{each.name}_seconds": max(each.seconds, each.answers_seconds)
                for each in lag.learners
                if each.state is not State.OFF
            },
        }
        with self._db.write() as conn:
            samples.add(conn, samples.Sample(seen.time, seen.marks, figures))
            if seen.time > self._thinned + _THIN_EVERY:
                samples.thin(conn, seen.time)
                self._thinned = seen.time


def _repeat(work: Callable[[], None], core_share: float) -> None:
    while True:
        began = time.thread_time()
        try:
            work()
        except UserError as error:  # the stages report an outage themselves
            log.debug("%s", error)
        except Exception:
            log.exception("The monitor failed, and goes on.")
        time.sleep(max(_EVERY, (time.thread_time() - began) / core_share))


def _resident_bytes(process: psutil.Process) -> int:
    with suppress(psutil.NoSuchProcess):
        return int(process.memory_info().rss)
    return 0
