"""The worker's child process that serves HTTP."""

import asyncio
import logging
import sys
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field

from adtide.web.access import Access
from storage.database import Database
from streams.duties import Duties
from streams.kafka.cluster import Cluster
from streams.worker.child import Outcome

log = logging.getLogger(__name__)

_FROZEN_AFTER = 30.0


@dataclass
class Serving:
    """All work is on threads of its own, so that a frozen parent cannot keep a paused ad in the answers."""

    access: Access
    db_url: str = field(repr=False)
    cluster: Cluster
    duties: Duties
    name: str = "http"

    def start(self) -> None:
        from adtide.web.app import serve
        from adtide.web.lists import Lists
        from adtide.web.rankings import Rankings
        from adtide.web.vitals import Vitals

        sys.setswitchinterval(0.001)  # a ranking must not wait 5 ms for a thread that makes a keyword list
        db, listener, loop = Database(self.db_url), self.access.listen(), asyncio.new_event_loop()
        self._ticked, rankings = time.monotonic(), Rankings(db, self.duties.ads)
        parts = rankings, Lists(db, self.duties.keywords), Vitals(db, self.cluster)
        runner = loop.run_until_complete(serve(listener, self.access, *parts, self._is_ticking))
        threads = ThreadPoolExecutor(2)
        self._loops = [threads.submit(work) for work in (loop.run_forever, rankings.keep_fresh)]
        log.info("Serving the API and the dashboard at %s/", next(iter(runner.sites)).name)

    def tick(self) -> Outcome:
        self._ticked = time.monotonic()
        for ended in filter(Future.done, self._loops):
            ended.result()  # raises, and so the process starts again
        return Outcome.IDLE

    def stop(self) -> None:
        """Nothing is written, so nothing needs finishing."""

    def _is_ticking(self) -> bool:
        return time.monotonic() < self._ticked + _FROZEN_AFTER
