"""Kafka to committed graph: adtide beside Quix Streams and stock Faust, on a real broker and simulated events.

The events are on the topics beforehand. The clock runs from when a contender's consumer group has its partitions
until the last event is committed, and the three views must then equal those of every other contender. Stock
Faust reads only the first twentieth of the events, so only its totals are checked. adtide's storage still has word
pairs to merge when the clock stops, though its views are exact; the time that those take is given beside.
"""

import argparse
import secrets
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

import psutil
import sqlalchemy as sa
from kafka import KafkaAdminClient
from kafka.errors import CoordinatorNotAvailableError

from adtide.output import print_table
from benchmarks import ingest_peers
from benchmarks.producing import CLICK_SHARE, Sender, long_tail
from storage import graph
from storage.database import Database, DatabaseAwayError
from streams.broker.server import LocalBroker
from streams.kafka.cluster import Cluster
from streams.kafka.topics import ensure_topics
from streams.merging import Merging
from streams.options import StreamOptions
from tests.rig.cli import ADTIDE, Cli, Worker
from tests.rig.postgres import Postgres
from tests.rig.waiting import wait_until
from tests.streams.folding import views


class Contender(NamedTuple):
    name: str
    topics: str
    peer: str | None = None
    commit_interval: float = 0
    workers: int = 1


# Quix's own default of 5 s suits its upserts, which gain from aggregating; our fold gains from being fed early.
CONTENDERS = [
    Contender("adtide", "all"),
    Contender("Quix Streams", "all", "quix", 5),
    Contender("Quix Streams, adtide's storage", "all", "quix_with_our_storage", 0.5),
    Contender("stock Faust (first twentieth)", "twentieth", "stock_faust", 1),
    Contender("adtide, 100 events a record", "packed"),
    Contender("adtide, two workers", "all", workers=2),
]
OWN_TABLES = ("quix", "stock_faust")


def fill(broker, events):
    """Makes three sets of topics; how many events each holds."""
    simulator, senders, sent = long_tail(), {}, dict.fromkeys(("all", "packed", "twentieth"), 0)
    for name in sent:
        ensure_topics(Cluster(broker, f"{name}."), StreamOptions())
        senders[name] = Sender(broker, f"{name}.")
    for part in range(20):
        frame = simulator.events(int(events * (1 - CLICK_SHARE) / 20))
        for name in ("all", "packed") if part else sent:
            senders[name].send(frame, 100 if name == "packed" else 1)
            sent[name] += len(frame)
    return sent


def committed(db, contender):
    try:
        with db.read() as conn:
            if contender.peer in OWN_TABLES:
                return conn.scalar(sa.select(ingest_peers.TOTAL.c.events)) or 0
            totals = graph.totals(conn)
            return totals.searches + totals.clicks
    except DatabaseAwayError:
        return 0


def described(admin, group):
    try:
        return admin.describe_groups([group])[group]
    except CoordinatorNotAvailableError:  # until the broker has made its offsets topic
        return {}


def race(contender, events, broker, url, folder):
    """Events a second, the CPU microseconds that its own processes spent on each, seconds of merging, and its views."""
    prefix = f"{contender.topics}."
    group = secrets.token_hex(6) if contender.peer else f"{prefix}ingest"
    command = [*ADTIDE, "run", "--role", "ingest"]
    if contender.peer:
        command = [sys.executable, "-c", f"from {ingest_peers.__name__} import main; main()"]
        command += [contender.peer, broker, prefix, group, url, str(contender.commit_interval)]
    environment = Cli(folder, broker=broker, prefix=prefix, db=url).environment()
    with ExitStack() as stack:
        admin, db = stack.enter_context(closing(KafkaAdminClient(bootstrap_servers=broker))), Database(url)
        stack.callback(db.close)
        wait_until(lambda: not described(admin, group).get("members"))
        workers = [Worker(command, folder / "log", cwd=folder, env=environment) for _ in range(contender.workers)]
        for worker in workers:
            stack.callback(worker.stop, 5)

        def busy():
            processes = [p for w in workers for p in (psutil.Process(w.process.pid), *w.children())]
            return sum(sum(process.cpu_times()[:2]) for process in processes)

        workers[0].wait_until(lambda: described(admin, group).get("group_state") == "Stable")
        started, cpu = time.monotonic(), busy()
        workers[0].wait_until(lambda: committed(db, contender) >= events, 3600)
        ended, cpu = time.monotonic(), busy() - cpu
        if contender.peer not in OWN_TABLES:
            Merging(db).finish()
        merging = time.monotonic() - ended
        return events / (ended - started), cpu / events * 1e6, merging, views(db)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=2_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--databases", nargs="+", default=["SQLite", "PostgreSQL"])
    parser.add_argument("--only", type=int, nargs="+", help="contenders, by their place from 0")
    arguments = parser.parse_args()
    contenders = [CONTENDERS[place] for place in arguments.only or range(len(CONTENDERS))]
    with (
        tempfile.TemporaryDirectory() as scratch,
        LocalBroker(Path(scratch)) as kafka,
        Postgres(durable=True) as postgres,
    ):
        sent, agreed, rows = fill(kafka.address, arguments.events), {}, []
        for database in arguments.databases:
            chosen = [each for each in contenders if each.workers == 1 or database == "PostgreSQL"]
            runs = {each: [] for each in chosen}
            for contender in chosen * arguments.repeats:
                with tempfile.TemporaryDirectory() as folder:
                    url = f"sqlite:///{folder}/graph.db" if database == "SQLite" else postgres.create_database()
                    *figures, found = race(contender, sent[contender.topics], kafka.address, url, Path(folder))
                if database == "PostgreSQL":
                    postgres.drop_database(url)
                if contender.topics == "twentieth":
                    assert (
                        sum(found["query_volumes"].values()) + sum(found["query_clicks"].values()) == sent["twentieth"]
                    )
                else:
                    assert agreed.setdefault("views", found) == found, f"{contender.name} disagrees"
                runs[contender].append(figures)
            rows += table_rows(database, runs)
    edges = len(agreed["views"]["word_pairs"]) + len(agreed["views"]["query_clicks"])
    headers = ("Database", "Contender", "Events/s", "Lowest", "Highest", "CPU µs/event", "Merging, s", "adtide's lead")
    print_table(headers, rows, f"{sent['all']:,} simulated events, {edges:,} edges, median of {arguments.repeats}")


def table_rows(database, runs):
    ours = None
    for contender, results in runs.items():
        rates, cpus, merges = zip(*results, strict=True)
        rate = statistics.median(rates)
        ours = ours or rate
        lead = f"{ours / rate:.1f}x" if contender.peer else None
        yield (
            database,
            contender.name,
            int(rate),
            int(min(rates)),
            int(max(rates)),
            f"{statistics.median(cpus):.1f}",
            f"{statistics.median(merges):.1f}",
            lead,
        )


if __name__ == "__main__":
    main()
