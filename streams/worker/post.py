"""What a child process does on each tick: stand by for a duty's lease, and once it has it, step the duty."""

import gc
import logging
import os
from dataclasses import dataclass, field
from functools import cached_property

from storage.database import Database, DatabaseAwayError
from storage.leases import Lease, LeaseLostError
from streams.duties import LEARNERS, TRAINER, Duties
from streams.duty import Duty
from streams.kafka.cluster import Cluster
from streams.kafka.publisher import Publishing
from streams.tenure import Tenure
from streams.worker.child import Outcome

log = logging.getLogger(__name__)


@dataclass
class Post:
    name: str
    db_url: str = field(repr=False)
    cluster: Cluster
    duties: Duties
    _tenure: Tenure | None = None
    _duty: Duty | None = None

    @cached_property
    def _db(self) -> Database:
        return Database(self.db_url)

    def start(self) -> None:
        if self.name == TRAINER:
            os.nice(10)  # a fine-tune takes only the time that fresh answers leave

    def tick(self) -> Outcome:
        try:
            return self._step()
        except LeaseLostError as error:
            log.warning("Standing by: %s.", error)
            self._tenure = None
        except DatabaseAwayError as error:
            log.warning("%s", error)
        if isinstance(self._duty, Publishing):
            self._duty.close()
        self._duty = None
        gc.unfreeze()
        return Outcome.STANDBY

    def stop(self) -> None:
        if self._tenure:
            self._tenure.close()

    def _step(self) -> Outcome:
        self._tenure = self._tenure or Tenure.take(self._db, self.name)
        if self._tenure is None:
            return Outcome.STANDBY
        if self._tenure.is_over:
            raise LeaseLostError(f"the lease on {self.name} has passed to another worker")
        if self._duty is None:
            self._duty = self._build(self._tenure.lease)
            log.info("Holding the lease on %s.", self.name)
            gc.collect()
            gc.freeze()  # the collector need not walk the libraries and the loaded state again
        return Outcome.MORE if self._duty.step() else Outcome.IDLE

    def _build(self, lease: Lease) -> Duty:
        if self.name not in LEARNERS:
            return self.duties.duty(self._db, lease)
        return Publishing(self.duties.learner(self._db, lease), self._db, lease, self.cluster, self.duties.stream)
