"""`adtide check` and `adtide replay` on a simulated log in AOL's layout, beside plain Python scripts.

python -m benchmarks.logs [--rows N] [--log FILE]
"""

import argparse
import csv
import json
import statistics
import subprocess
import sys
import time
from contextlib import closing
from datetime import datetime
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import polars as pl
import psutil
from kafka import KafkaProducer

from adtide.output import print_table
from models.events import IS_CLICK
from models.text import normalise
from streams.broker.server import LocalBroker
from streams.simulator import Simulator, Sizes

_BATCH = 250_000
_SCRIPT_ROWS = 200_000


class Run(NamedTuple):
    seconds: float
    peak_mb: int
    printed: bytes


def adtide(*arguments: object) -> Run:
    began = time.perf_counter()
    command = [sys.executable, "-m", "adtide", *map(str, arguments)]
    peak = 0
    with psutil.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, process.memory_info().rss)
            time.sleep(0.005)
        if process.returncode:
            sys.exit(f"{' '.join(command)} failed")
        return Run(time.perf_counter() - began, peak >> 20, process.stdout.read())


def write_log(path: Path, rows: int) -> None:
    """Ever-new queries and users keep the values from repeating."""
    traffic = Simulator(0, Sizes(markets=50, queries=200_000, users=100_000), novelty=0.2)
    with path.open("wb") as file:
        while rows > 0:
            events = traffic.events(_BATCH).head(rows)
            when = pl.from_epoch(pl.col("ts").cast(pl.Int64)).dt.strftime("%Y-%m-%d %H:%M:%S")
            rank = pl.when(IS_CLICK).then("position")
            table = events.select(AnonID="user", Query="query", QueryTime=when, ItemRank=rank, ClickURL="ad")
            table.write_csv(file, separator="\t", include_header=not file.tell())
            rows -= len(table)


def scripted_events(log: Path):
    """The first rows, read with the `csv` module."""
    seen = set()
    with log.open(newline="", encoding="utf-8") as file:
        for row in islice(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE), _SCRIPT_ROWS):
            ts = datetime.fromisoformat(row["QueryTime"] + "Z").timestamp()
            event = {"query": normalise(row["Query"]), "user": row["AnonID"], "ts": ts}
            if (search := tuple(event.values())) not in seen:
                seen.add(search)
                yield "queries", event
            if row["ClickURL"]:
                yield "clicks", event | {"ad": row["ClickURL"]}


def scripts(log: Path, broker: str, rows: int) -> list[tuple[object, ...]]:
    began = time.perf_counter()
    events = sum(1 for _ in scripted_events(log))
    read = time.perf_counter()
    with closing(
        KafkaProducer(bootstrap_servers=broker, linger_ms=50, batch_size=1 << 19, compression_type="lz4")
    ) as kafka:
        for topic, event in scripted_events(log):
            kafka.send(f"adtide.{topic}", json.dumps(event).encode())
        kafka.flush()
    sent, rows = time.perf_counter(), min(rows, _SCRIPT_ROWS)
    return [
        ("script: csv module", rows, read - began, round(rows / (read - began)), None, None),
        (
            "script: and kafka-python",
            rows,
            sent - read,
            round(rows / (sent - read)),
            round(events / (sent - read)),
            None,
        ),
    ]


def measure(log: Path, *kafka: object) -> list[tuple[object, ...]]:
    check = adtide("check", log, "--json")
    found = json.loads(check.printed)
    replay = adtide("replay", log, "--json", *kafka)
    sent = json.loads(replay.printed)
    if (sent["searches"], sent["clicks"]) != (found["searches"], found["clicks"]):
        sys.exit(f"check found {found}, but replay sent {sent}")
    rows, events = found["rows"], sent["searches"] + sent["clicks"]
    return [
        ("adtide check", rows, check.seconds, round(rows / check.seconds), None, check.peak_mb),
        (
            "adtide replay",
            rows,
            replay.seconds,
            round(rows / replay.seconds),
            round(events / replay.seconds),
            replay.peak_mb,
        ),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--log", type=Path, help="a log of your own to time as well")
    arguments = parser.parse_args()
    with TemporaryDirectory() as scratch, LocalBroker(Path(scratch, "kafka")) as broker:
        logs = {rows: Path(scratch, f"{rows}.tsv") for rows in (10, arguments.rows // 10, arguments.rows)}
        for rows, path in logs.items():
            write_log(path, rows)
        small, *large = logs.values()
        kafka = ("--broker", broker.address, "--home", scratch, "--again")
        table = [row for log in (*large, *filter(None, [arguments.log])) for row in measure(log, *kafka)]
        table += scripts(large[-1], broker.address, arguments.rows)
        broker.kill()
        print_table(("", "rows", "seconds", "rows/s", "events/s", "peak MB"), table)
        starts = {"adtide --help": ("--help",), "adtide check, 10 rows": ("check", small)}
        medians = [(name, statistics.median(adtide(*call).seconds for _ in range(7))) for name, call in starts.items()]
        print_table(("", "seconds, median of 7"), medians)


if __name__ == "__main__":
    main()
