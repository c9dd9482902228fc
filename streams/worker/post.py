"""What a child process does on each tick: stand by for a duty's lease, and once it has it, step the duty."""

import gc
import logging
import os
import time
from dataclasses import dataclass, field
from functools import cached_property
from math import inf

from storage.database import Database, DatabaseAwayError
from storage.leases import Lease, LeaseLostError
from streams.duties import LEARNERS, TRAINER, Duties
from streams.duty import Duty
from streams.kafka.cluster import Cluster
from streams.kafka.publisher import Publishing
from streams.tenure import Tenure
from streams.worker.child import Outcome

log = logging.getLogger(__name__)

_WITHOUT_TICKS = 2.0  # a parent that is silent for longer has frozen, and a standby should have the lease
_FINISHING = 4.0
# Nearly every batch has a shape of its own, and torch would keep a compiled kernel for each: most of a gigabyte.
_WITHOUT_KERNEL_CACHES = {"ONEDNN_PRIMITIVE_CACHE_CAPACITY": "0", "LRU_CACHE_CAPACITY": "1"}


@dataclass
class Post:
    name: str
    db_url: str = field(repr=False)
    cluster: Cluster
    duties: Duties
    _tenure: Tenure | None = None
    _duty: Duty | None = None
    _has_tried: bool = False

    @cached_property
    def _db(self) -> Database:
        return Database(self.db_url)

    def start(self) -> None:
        if self.name == TRAINER:
            os.nice(10)  # a fine-tune takes only the time that fresh answers leave
            os.environ.update(_WITHOUT_KERNEL_CACHES)
            os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")  # or one thread spins while the other has no core

    def tick(self) -> Outcome:
        try:
            return self._step()
        except LeaseLostError as error:
            log.warning("Standing by: %s.", error)
            self._tenure = None
        except DatabaseAwayError as error:
            log.warning("%s", error)
        finally:
            if self._tenure:
                self._tenure.wanted_until = time.monotonic() + _WITHOUT_TICKS
        if isinstance(self._duty, Publishing):
            self._duty.close()
        self._duty = None
        gc.unfreeze()
        return Outcome.STANDBY

    def stop(self) -> None:
        if self._tenure:
            self._tenure.close()

    def _step(self) -> Outcome:
        if self._tenure is None:
            self._tenure = Tenure.take(self._db, self.name, inherit=not self._has_tried, when_lost=self._abandon_step)
        self._has_tried = True
        if self._tenure is None:
            return Outcome.STANDBY
        self._tenure.wanted_until = inf
        if self._tenure.is_over:
            raise LeaseLostError(f"the lease on {self.name} has passed to another worker")
        if self._duty is None:
            self._duty = self._build(self._tenure.lease)
            log.info("Holding the lease on %s.", self.name)
            gc.collect()
            gc.freeze()  # the collector need not walk the libraries and the loaded state again
        return Outcome.MORE if self._duty.step() else Outcome.IDLE

    def _abandon_step(self, lost: Tenure) -> None:
        """A fit can take minutes, and until it ends this process is no standby. Its worker starts it again."""
        time.sleep(_FINISHING)
        if self._tenure is lost:
            log.warning("Standing by: the lease on %s has passed to another worker during a long step.", self.name)
            os._exit(1)

    def _build(self, lease: Lease) -> Duty:
        if self.name not in LEARNERS:
            return self.duties.duty(self._db, lease)
        return Publishing(self.duties.learner(self._db, lease), self._db, lease, self.cluster, self.duties.stream)
