"""Everything on, at a steady rate of simulated events, one a record: does any stage's lag grow?

The producer and the broker share the machine with the worker. The worker is also timed while idle, before the load.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psutil

from adtide.output import print_table
from benchmarks.long_run import Gauge
from benchmarks.producing import CLICK_SHARE, Sender, long_tail
from storage.ads import reports
from storage.database import Database
from streams.broker.server import HOST, LocalBroker, free_port
from streams.kafka.cluster import Cluster
from streams.lag.probe import Probe
from streams.lag.verdict import judge
from tests.rig.cli import Cli

SENDS_A_SECOND = 4
SAMPLE_SECONDS = 3
PERIODS = 10


def seconds_behind(lag):
    behind = {"graph": lag.seconds}
    for learner in lag.learners:
        behind |= {learner.name: learner.seconds, f"{learner.name} answers": learner.answers_seconds}
    return behind


def periods(sender, probe, db, rate, seconds):
    """For each tenth of the time: the rate that was really sent, and each stage's median seconds behind."""
    simulator, started, sent = long_tail(), time.monotonic(), 0
    simulator.now, simulator.rate = time.time(), rate * (1 - CLICK_SHARE)
    for period in range(1, PERIODS + 1):
        samples, before, began = [], sent, time.monotonic()
        while time.monotonic() < started + seconds * period / PERIODS:
            for events in simulator.events(int(simulator.rate * SAMPLE_SECONDS)).iter_slices(rate // SENDS_A_SECOND):
                time.sleep(max(0, started + sent / rate - time.monotonic()))
                sender.send(events)
                sent += len(events)
            samples.append(seconds_behind(judge(probe.look(db))))
        medians = {stage: statistics.median(sample[stage] for sample in samples) for stage in samples[0]}
        yield {
            "minute": seconds * period / PERIODS / 60,
            "events/s": int((sent - before) / (time.monotonic() - began)),
        } | medians


def cpu_seconds(worker):
    named = {child.cmdline()[-1]: child for child in worker.children()} | {"worker": psutil.Process(worker.process.pid)}
    return {name: sum(process.cpu_times()[:2]) for name, process in named.items()}


def shares(worker, work):
    """Runs `work`; the percentage of a core that each process used meanwhile."""
    before, started = cpu_seconds(worker), time.monotonic()
    work()
    elapsed = time.monotonic() - started
    return {name: 100 * (used - before[name]) / elapsed for name, used in cpu_seconds(worker).items()}


def timed(cli, arguments):
    started = time.monotonic()
    cli(*arguments, status=None)
    return time.monotonic() - started


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rate", type=int, default=10_000)
    parser.add_argument("--minutes", type=float, default=10)
    arguments = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalBroker(Path(folder)) as kafka,
        Cli(folder, broker=kafka.address, db=f"sqlite:///{folder}/db") as cli,
    ):
        db, worker = Database.open(cli.settings["db"], create=True), cli.worker(http=f"{HOST}:{free_port()}")
        worker.wait_until(lambda: cli.json("lag", status=None)["state"] == "ok")
        time.sleep(15)  # the children finish loading, and the timers slow down
        idle, gauge, rows = shares(worker, lambda: time.sleep(30)), Gauge(worker), []
        gauge.start()

        def load():
            with closing(Probe(Cluster(kafka.address))) as probe:
                for row in periods(Sender(kafka.address, "adtide."), probe, db, arguments.rate, arguments.minutes * 60):
                    rows.append(row | {"peak MB": gauge.take()[1]})

        busy = shares(worker, load)
        asks = ("status",), ("lag",), ("keywords", "running shoes"), ("ads", "running shoes")
        commands = [(ask[0], statistics.median(timed(cli, ask) for _ in range(3))) for ask in asks]
        with db.read() as conn:
            ads = reports.read(conn)
    print_table(list(rows[0]), [list(row.values()) for row in rows], "Median seconds behind")
    print_table(("Process", "% of a core, loaded", "idle"), [(name, busy[name], idle[name]) for name in busy])
    print_table(("Command", "Seconds"), commands, "Straight afterwards, beside the worker")
    print(f"Clicks sampled for the blend: {ads.learner.sampled_share:.1%}. cLSTM versions: {ads.model or 0}.")


if __name__ == "__main__":
    main()
