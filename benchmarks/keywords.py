"""Keyword lists: the learner's share of a core on a stream, a list's latency, and a new query's time to the topic.

It uses simulated traffic on SQLite, after the log of queries that it is given, if any.
"""

import argparse
import json
import resource
import tempfile
import threading
import time
from contextlib import closing
from itertools import combinations
from pathlib import Path

import numpy as np
from kafka import KafkaConsumer, KafkaProducer

from adtide.output import print_table
from benchmarks.producing import Sender, long_tail
from models.keywords.options import KeywordOptions
from storage import schema
from storage.database import Database
from streams.broker.server import LocalBroker
from streams.keywords.suggester import Suggester
from tests.rig.cli import Cli
from tests.rig.kafka import produce
from tests.streams.keywords.shop import Shop

PREFIX = "adtide."
WATCHED = 20
BUSY = 1_000_000


def learner_load(db, simulator, rate, seconds):
    """The fold runs in between, and only the learner's and its lists' processor time counts."""
    shop, busy, longest = Shop(db), 0.0, 0.0
    began, sent = time.monotonic(), 0
    while (now := time.monotonic()) < began + seconds:
        events = simulator.events(max(1, int(0.9 * (rate * (now + 0.5 - began) - sent))))
        sent += events.height
        shop.feed(events)
        started = time.process_time()
        while True:
            step = time.process_time()
            more = shop.learner.step()
            longest = max(longest, time.process_time() - step)
            if not more or time.monotonic() > now + 0.5:
                break
        shop.send_due()
        busy += time.process_time() - started
        time.sleep(max(0, now + 0.5 - time.monotonic()))
    with db.write() as conn:
        conn.execute(schema.leases.update().values(expires=0))
    return [
        (f"learner at {sent / seconds:,.0f} events/s, share of a core", f"{busy / seconds:.0%}"),
        ("its longest step", f"{longest:.2f} s"),
        ("its corpus", f"{shop.suggester.report().queries:,} queries"),
        ("peak memory, with the fold", f"{resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024:,} MB"),
    ]


def list_latency(db, cli, brands):
    suggester = Suggester(db, KeywordOptions())
    seeds = [busy.term for busy in suggester.seeds()] + brands[:500]
    seconds = []
    for seed in seeds * 2:
        started = time.perf_counter()
        suggester.suggest(seed)
        seconds.append(time.perf_counter() - started)
    started = time.perf_counter()
    cli("keywords", seeds[0])
    cold = time.perf_counter() - started
    return [("a list, warm", spread(seconds[len(seeds) :], 1_000, "ms")), ("`adtide keywords`, cold", f"{cold:.2f} s")]


def freshness(cli, broker, simulator, seconds):
    """Each probe is a new query, for a watched seed, that is busy enough to enter its list."""
    markets = simulator.world.markets[:WATCHED]
    worker = cli.worker("--role", "ingest", "--role", "keywords", broker=broker)
    worker.wait_for_log("lease on keywords")
    produce(broker, f"{PREFIX}seeds", [{}] * WATCHED, keys=[market.brands[0] for market in markets])
    sender, sent, delays, done = Sender(broker, PREFIX), {}, [], threading.Event()

    def watch():
        client = {"auto_offset_reset": "earliest", "isolation_level": "read_committed", "fetch_max_wait_ms": 20}
        with closing(KafkaConsumer(f"{PREFIX}keywords", bootstrap_servers=broker, **client)) as consumer:
            while not done.is_set():
                for record in (record for records in consumer.poll(100).values() for record in records if record.value):
                    for item in json.loads(record.value)["keywords"]:
                        if item["keyword"] in sent and item["searches"] >= BUSY:
                            delays.append(time.monotonic() - sent.pop(item["keyword"]))

    reader = threading.Thread(target=watch)
    reader.start()
    probes = (
        " ".join((market.brands[0], *list(combinations(market.features, 2))[turn], market.products[turn % 4]))
        for turn in range(15)
        for market in markets
    )
    began, warm_up = time.monotonic(), 10
    with closing(KafkaProducer(bootstrap_servers=broker)) as producer:
        for tick in range(10 * (warm_up + seconds)):
            sender.send(simulator.events(90))
            if tick >= 10 * warm_up and tick % 4 == 0 and (probe := next(probes, None)):
                sent[probe] = time.monotonic()
                producer.send(f"{PREFIX}queries", json.dumps({"query": probe, "count": BUSY}).encode())
            time.sleep(max(0, began + (tick + 1) / 10 - time.monotonic()))
    deadline = time.monotonic() + 20
    while sent and time.monotonic() < deadline:
        time.sleep(0.1)
    done.set()
    reader.join()
    return [
        ("new query to changed list, 1,000 events/s", spread(delays, 1, "s")),
        ("probes that reached a list", f"{len(delays)} of {len(delays) + len(sent)}"),
    ]


def spread(seconds, scale, unit):
    if not seconds:
        return None
    median, tail = np.percentile(seconds, [50, 99]) * scale
    return f"p50 {median:.2f} {unit}, p99 {tail:.2f} {unit}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path, help="queries to learn first")
    parser.add_argument("--rate", type=int, default=10_000, help="events a second for the learner's load")
    parser.add_argument("--seconds", type=int, default=40, help="of the load, and again of the probes")
    arguments = parser.parse_args()
    simulator = long_tail()
    with tempfile.TemporaryDirectory() as folder, Cli(folder, db=f"sqlite:///{folder}/adtide.db") as cli:
        if arguments.log:
            cli("learn", arguments.log.resolve(), "--only", "keywords")
        db = Database.open(cli.settings["db"], create=True)
        rows = learner_load(db, simulator, arguments.rate, arguments.seconds)
        rows += list_latency(db, cli, [brand for group in simulator.world.rivals() for brand in group])
        with LocalBroker(Path(folder, "broker")) as broker:
            rows += freshness(cli, broker.address, simulator, arguments.seconds)
    print_table(("Keyword lists", ""), rows)


if __name__ == "__main__":
    main()
