"""Personal rankings a second, the time of a single one, and a cold `adtide ads`.

It learns a log, and asks for the last tenth of its clicks. Without a log it simulates 300,000 listed ads, and half of
the asks are for unseen queries. OPENBLAS_NUM_THREADS=1 keeps it to one core.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from adtide.output import print_table
from benchmarks.click_log import click_log
from models.ads.asks import Ask
from models.ads.options import AdsOptions
from models.events import IS_CLICK
from storage.database import Database
from streams.ads.ranker import Ranker
from streams.simulator import Simulator, Sizes
from tests.rig.cli import Cli
from tests.streams.ads.site import Site
from tests.streams.folding import feed

ASKS = 10_000


def learn(db, log):
    """Returns the asks."""
    site = Site(db, clstm=AdsOptions().clstm)
    if log:
        events = click_log(log)
        known, asked = events.head(cut := int(0.9 * len(events))), events.slice(cut).filter(IS_CLICK)
    else:
        simulator = Simulator(1, Sizes(markets=1250, brands=60, queries=100_000, users=5_000))
        site.list(*((ad, "active", copy.text, copy.keywords) for ad, copy in simulator.world.catalogue().items()))
        known, simulator.novelty = simulator.events(100_000), 0.5
        asked = simulator.events(ASKS)
    feed(db, site.fold, known.with_columns(backfill=True))
    site.learner.settle()
    return [Ask(*ask) for ask in asked.select("query", "user").head(ASKS).iter_rows()]


def seconds(ranker, asks, size):
    """For each batch."""
    times = [time.perf_counter()]
    for start in range(0, len(asks), size):
        ranker.rank(asks[start : start + size])
        times.append(time.perf_counter())
    return np.diff(times)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", nargs="?", type=Path)
    with tempfile.TemporaryDirectory() as folder:
        db = Database.open(url := f"sqlite:///{folder}/adtide.db", create=True)
        asks, rows = learn(db, parser.parse_args().log), []
        for size, some in ((1_000, asks), (30, asks), (1, asks[:2_000])):
            ranker = Ranker(db, AdsOptions())
            for cache in ("empty", "warm"):
                took = seconds(ranker, some, size)
                rows.append(
                    (size, cache, int(len(some) / took.sum()), *map(float, np.percentile(1e3 * took, (50, 99))))
                )
        print_table(("batch", "cache", "rankings/s", "median ms", "p99 ms"), rows)
        started = time.perf_counter()
        Cli(folder)("ads", asks[0].query, db=url)
        print(f"adtide ads, cold: {time.perf_counter() - started:.2f} s")


if __name__ == "__main__":
    main()
