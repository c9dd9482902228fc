"""One worker with every role, through simulated traffic whose queries and users keep being new: memory and speed.

An event is done when the graph and both learners have it. Memory is the PSS of all the worker's processes. At the end
the worker is killed, and the next one is timed to its first answers.
"""

import argparse
import sys
import tempfile
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from urllib.request import urlopen

import psutil

from adtide.output import print_table
from benchmarks.producing import CLICK_SHARE, Sender, long_tail
from storage import graph, journal, schema
from storage.database import Database
from streams.broker.server import HOST, LocalBroker, free_port
from streams.duties import LEARNERS
from tests.rig import kafka
from tests.rig.cli import Cli
from tests.rig.postgres import Postgres

STAGES = 10
SEARCHES_AT_ONCE = 150_000
EVENTS_AHEAD = 400_000
SMALL_CACHES = {
    "ads__cache_mb": 32,
    "ads__max_rows": 1_000_000,
    "keywords__max_queries": 200_000,
    "stream__window_ids": 2_000_000,
    "stream__journal_mb": 64,
}


class Gauge(threading.Thread):
    """Samples a worker's memory every two seconds: reading it is not cheap."""

    def __init__(self, worker):
        super().__init__(daemon=True)
        self._worker = worker
        self.totals, self.peaks = [], Counter()

    def run(self):
        while self._worker.alive:
            with suppress(psutil.Error):
                named = {child.cmdline()[-1]: child for child in self._worker.children()}
                named["worker"] = psutil.Process(self._worker.process.pid)
                sizes = Counter({name: process.memory_full_info().pss >> 20 for name, process in named.items()})
                self.totals.append(sizes.total())
                self.peaks |= sizes
            time.sleep(2)

    def take(self):
        """The mean and the peak in MB since the last call."""
        totals, self.totals = self.totals or [0], []
        return sum(totals) // len(totals), max(totals)


def learnt(db):
    with db.read() as conn:
        backlogs, events = journal.backlogs(conn), journal.extent(conn).events
    return events - max(backlogs[name].events if name in backlogs else events for name in LEARNERS)


def stages(worker, db, sender, events):
    """Sends the events no faster than they are learnt, and yields after each tenth."""
    simulator, sent, done, since = long_tail(), 0, 0, time.monotonic()
    for stage in range(1, STAGES + 1):
        while (left := events * stage // STAGES - sent) > 0:
            frame = simulator.events(min(SEARCHES_AT_ONCE, int(left * (1 - CLICK_SHARE)) + 1))
            sender.send(frame, per_record=100)
            sent += len(frame)
            least = sent if sent >= events else sent - min(EVENTS_AHEAD, events // STAGES // 2)
            worker.wait_until(lambda least=least: learnt(db) >= least, 3_600, every=0.2)
        before, done, began, since = done, learnt(db), since, time.monotonic()
        with db.read() as conn:
            yield done, graph.totals(conn).queries, int((done - before) / (since - began))


def restart(cli, db, http):
    """Seconds to a ranking over HTTP, and to one on the topic for a click sent while the worker was down."""

    def answers():
        with suppress(OSError), urlopen(f"http://{http}/v1/ads?query=tent", timeout=60) as response:
            return b'"ad"' in response.read()

    def has_published():
        with db.read() as conn:
            return conn.execute(schema.published.select().filter_by(topic="rankings", key="after the restart")).first()

    kafka.produce(cli.settings["broker"], "adtide.clicks", [{"query": "after the restart", "ad": "a"}])
    started, worker = time.monotonic(), cli.worker(http=http)
    for condition in (answers, has_published):
        worker.wait_until(condition, 600, every=0.2)
        yield time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=20_000_000)
    parser.add_argument("--database", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--default-caches", action="store_true", help="in place of caches small enough to evict")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        broker, url = stack.enter_context(LocalBroker(folder)).address, f"sqlite:///{folder}/long.db"
        if arguments.database == "postgres":
            url = stack.enter_context(Postgres(durable=True)).create_database()
        caches = {} if arguments.default_caches else SMALL_CACHES
        cli, http = stack.enter_context(Cli(folder, broker=broker, db=url, **caches)), f"{HOST}:{free_port()}"
        db, worker = Database.open(url, create=True), cli.worker(http=http)
        worker.wait_for_log("Holding the lease on ads", 600)
        gauge, rows = Gauge(worker), []
        gauge.start()
        for figures in stages(worker, db, Sender(broker, "adtide."), arguments.events):
            rows.append((*figures, *gauge.take()))
            print(*rows[-1], file=sys.stderr)
        print_table(("Events", "Queries", "Events/s", "Mean MB", "Peak MB"), rows, "Simulated events")
        print_table(("Process", "Peak MB"), gauge.peaks.most_common())
        print(f"Children that failed: {worker.output().count('starts again')}.", flush=True)
        worker.kill()
        over_http, on_topic = restart(cli, db, http)
    print(f"After kill -9: an answer over HTTP in {over_http:.1f} s, a fresh one on the topic in {on_topic:.1f} s.")


if __name__ == "__main__":
    main()
