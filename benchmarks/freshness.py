"""From a click to its changed ranking on the topic, at 1,000 simulated events a second, while fine-tunes run.

Among the traffic go probes: each is the first click for a query of its own. The clock runs from before the producer
takes it until a read-committed consumer has that query's ranking, with the clicked ad in it.
"""

import argparse
import json
import tempfile
import threading
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import polars as pl
from confluent_kafka import Consumer

from adtide.output import print_table
from benchmarks.producing import Sender
from models.events import conform
from storage.ads import reports
from storage.database import Database
from streams.broker.server import LocalBroker
from streams.simulator import Simulator, to_json_lines
from tests.rig.cli import Cli

RATE = 1_000
CLICK_SHARE = 0.4
TICK = 0.05
WARM_UP = 15


def listen(broker, heard, done):
    settings = {"group.id": "freshness", "auto.offset.reset": "earliest", "fetch.wait.max.ms": 20}
    with closing(Consumer({"bootstrap.servers": broker, **settings})) as consumer:
        consumer.subscribe(["adtide.rankings"])
        while not done.is_set():
            record = consumer.poll(0.1)
            if record is not None and not record.error() and record.key().startswith(b"probe"):
                query = record.key().decode()
                if query in [ranked["ad"] for ranked in json.loads(record.value())["ads"]]:
                    heard.setdefault(query, time.monotonic())


def send(broker, simulator, seconds):
    """When each probe was sent."""
    size, ticks = int(RATE * TICK), int(seconds / TICK)
    events, sender, sent = simulator.events(size * ticks), Sender(broker, "adtide."), {}
    started = time.monotonic()
    for tick in range(ticks):
        time.sleep(max(started + tick * TICK - time.monotonic(), 0))
        probe = conform(pl.DataFrame({"query": [name := f"probe{tick}"], "ad": [name]}))
        sent[name] = time.monotonic()
        sender.send(pl.concat([events.slice(tick * size, size - 1), probe]).with_columns(ts=time.time()))
    return sent


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=45)
    seconds = parser.parse_args().seconds
    simulator = Simulator(1, click_rate=CLICK_SHARE / (1 - CLICK_SHARE), start=time.time() - 3_600)
    heard, done = {}, threading.Event()
    with tempfile.TemporaryDirectory() as folder, LocalBroker(Path(folder, "kafka")) as broker, Cli(folder) as cli:
        cli.settings |= {"broker": broker.address, "db": (url := f"sqlite:///{folder}/adtide.db")}
        Path(folder, "log.jsonl").write_bytes(to_json_lines(simulator.events(20_000)))
        cli("learn", "log.jsonl")
        worker = cli.worker(ads__fine_tune_seconds=0.1)
        worker.wait_until(lambda: cli("lag", status=None).returncode == 0)
        threading.Thread(target=listen, args=(broker.address, heard, done), daemon=True).start()
        sent = send(broker.address, simulator, WARM_UP + seconds)
        worker.wait_until(lambda: len(heard) == len(sent))
        done.set()
        with Database.open(url).read() as conn:
            report = reports.read(conn)
    delays = [heard[probe] - at for probe, at in sent.items()][int(WARM_UP / TICK) :]
    figures = map(float, np.percentile(delays, (50, 99, 100)))
    row = len(delays), *figures, report.trainer.accepted + report.trainer.refused, report.learner.sampled_share
    print_table(("probes", "median s", "p99 s", "most s", "fine-tunes", "share sampled"), [row])


if __name__ == "__main__":
    main()
