"""Starting the worker, and ending it and its children within ten seconds."""

import asyncio
import gc
import logging
import os
import signal
import socket
import tempfile
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from models.errors import UserError
from storage import leases, offsets
from storage.database import Database
from streams.ingest.ledger import GroupTakenError, Ledger
from streams.kafka.cluster import Cluster
from streams.kafka.topics import cluster_id, ensure_topics
from streams.options import StreamOptions
from streams.worker.child import Job
from streams.worker.driver import Driver

log = logging.getLogger(__name__)

_LEAVING_SECONDS = 4
_SESSION_SECONDS = 8


def prepare(db: Database, cluster: Cluster, options: StreamOptions, since: float | None = None) -> None:
    """Makes the topics, and refuses a database that this worker must not touch."""
    with db.read() as conn:
        hosts = {holder.rpartition(":")[0] for holder in leases.holders(conn).values()}
    if db.file and (others := hosts - {socket.gethostname()}):
        raise UserError(
            f"A worker on {min(others)} is using {db}. SQLite is safe on one machine only; use PostgreSQL for several."
        )
    binding = offsets.Binding(cluster_id(cluster), cluster.prefix)
    with db.write() as conn:
        offsets.bind(conn, binding)
    _await_group(Ledger(db, cluster, options))
    ensure_topics(cluster, options)
    with db.write() as conn:
        if since is not None:
            offsets.set_live_since(conn, since)
        if (hours := (offsets.live_since(conn) - time.time()) / 3_600) > 0:
            log.warning("All live events of the next %.1f hours are passed over. Another --since changes that.", hours)


def _await_group(ledger: Ledger) -> None:
    """The group lists a worker that was killed until its session has run out."""
    deadline = time.monotonic() + _SESSION_SECONDS
    with closing(ledger):
        while time.monotonic() < deadline:
            with suppress(GroupTakenError):
                return ledger.check_group()
            time.sleep(0.5)
        return ledger.check_group()


def run(db: Database, cluster: Cluster, options: StreamOptions, jobs: Sequence[Job]) -> None:
    """Works until a signal or a failure, and then ends the process."""
    status = 0
    with tempfile.TemporaryDirectory(prefix="adtide-") as datadir:
        try:
            asyncio.new_event_loop().run_until_complete(_serve(db, cluster, options, jobs, datadir))
        except UserError as error:
            log.error("%s", error)
            status = 1
        except Exception:
            log.exception("The worker failed.")
            status = 1
    os._exit(status)  # a thread may be stuck in a call to a database or a broker that is away


async def _serve(db: Database, cluster: Cluster, options: StreamOptions, jobs: Sequence[Job], datadir: str) -> None:
    asked_to_stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, asked_to_stop.set)
    drivers = [Driver(job) for job in jobs]
    for driver in drivers:
        await driver.spawn()

    from streams.worker.app import WorkerApp  # Faust loads while the children do

    app = WorkerApp(db, cluster, options, drivers, datadir)
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)  # a fetch makes that many records, none of them in a cycle
    running = asyncio.create_task(app.run())
    log.info("Running %s on %s, with %s.", ", ".join(job.name for job in jobs), cluster.broker, db)
    try:
        await asyncio.wait([running, asyncio.create_task(asked_to_stop.wait())], return_when=asyncio.FIRST_COMPLETED)
        if running.done():
            running.result()
    finally:
        running.cancel()
        leaving = asyncio.create_task(app.faust.stop())
        await asyncio.gather(*(driver.close() for driver in drivers), asyncio.wait([leaving], timeout=_LEAVING_SECONDS))
    log.info("Stopped.")
