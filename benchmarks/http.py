"""Personal rankings over HTTP, half of them for queries never seen, with the server held to one core.

Every simulated ad has a click, so all can rank. Requests come from another core. At a fixed rate they never wait for
each other; at saturation each of 64 connections sends its next at once. The last rows are taken while 1,000 events a
second flow in and the cLSTM is fine-tuned without a pause. Linux only.
"""

import argparse
import asyncio
import gc
import os
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import polars as pl
import psutil

from adtide.output import note, print_table
from benchmarks.producing import Sender
from storage import schema
from storage.database import Database
from streams.broker.server import LocalBroker
from streams.simulator import Simulator, Sizes, to_json_lines
from tests.adtide.web.site import Site
from tests.rig.cli import Cli
from tests.rig.postgres import Postgres

BRANDS, CONNECTIONS, RATE = 60, 64, 500
# A shorter first fit makes a model of the same size, sooner.
SETTINGS = {"ads__clstm__fit_examples": 50_000, "ads__fine_tune_seconds": 0.01, "stream__refresh_rate": 1}


def write_log(simulator, path):
    ads = simulator.world.ads
    each_ad = pl.DataFrame({"query": ads.str.replace_all("-", " "), "ad": ads, "ts": "2025-01-01"})
    path.write_bytes(each_ad.write_ndjson().encode() + to_json_lines(simulator.events(len(ads) // 2)))


def requests(simulator, how_many):
    """From the same traffic. Every other query gains two words of another's, and a word of its own."""
    searches = simulator.events(how_many).filter(pl.col("ad").is_null())
    extra = pl.col("query").shuffle(0).str.split(" ").list.head(2).list.join(" ")
    unseen = pl.format("{} {} n{}", "query", extra, pl.int_range(pl.len()))
    asks = searches.select(query=pl.when(pl.int_range(pl.len()) % 2 == 0).then(unseen).otherwise("query"), user="user")
    return [f"GET /v1/ads?{urlencode(ask)} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode() for ask in asks.to_dicts()]


class Load:
    """A client with less overhead than any library's."""

    def __init__(self, address, texts):
        self._address, self._texts, self._idle, self.seconds = address.split(":"), texts, [], []

    async def at_rate(self, seconds):
        began = time.perf_counter()
        async with asyncio.TaskGroup() as tasks:
            for number in range(int(seconds * RATE)):
                await asyncio.sleep(began + number / RATE - time.perf_counter())
                tasks.create_task(self._ask())
        self._close()

    async def saturate(self, seconds):
        async def keep_asking(until):
            while time.perf_counter() < until:
                await self._ask()

        await asyncio.gather(*(keep_asking(time.perf_counter() + seconds) for _ in range(CONNECTIONS)))
        self._close()

    async def _ask(self):
        began = time.perf_counter()
        reader, writer = self._idle.pop() if self._idle else await asyncio.open_connection(*self._address)
        writer.write(next(self._texts))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"Content-Length: ")[2].partition(b"\r")[0]))
        self.seconds.append(time.perf_counter() - began)
        assert body.count(b'"ad":') == 20, body
        self._idle.append((reader, writer))

    def _close(self):
        for _, writer in self._idle:
            writer.close()


def measure(site, children, texts, way, seconds):
    def cpu():
        return np.array([sum(children[name].cpu_times()[:2]) for name in ("http", "trainer")])

    load, before, began = Load(site.address, texts), cpu(), time.perf_counter()
    asyncio.run(way(load, seconds))
    took, (server, trainer), answered = time.perf_counter() - began, cpu() - before, len(load.seconds)
    quantiles = (1_000 * np.percentile(load.seconds, (50, 99))).tolist()
    return round(answered / took), *quantiles, round(1e6 * server / answered), f"{trainer / took:.0%}"


def flow(simulator, sender, ended):
    began = time.monotonic()
    for tenth in count():
        if ended.wait(began + tenth / 10 - time.monotonic()):
            return
        sender.send(simulator.events(70), per_record=100)


def pin(process, core):
    for thread in process.threads():
        os.sched_setaffinity(thread.id, {core})


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ads", type=int, default=300_000)
    parser.add_argument("--seconds", type=float, default=8, help="of each row")
    parser.add_argument("--postgres", action="store_true")
    given = parser.parse_args()
    sizes = Sizes(given.ads // (4 * BRANDS), BRANDS, queries=given.ads // 2, users=given.ads // 6)
    simulator, cores, rows = Simulator(1, sizes), sorted(os.sched_getaffinity(0)), []
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        db = stack.enter_context(Postgres(durable=True)).create_database() if given.postgres else None
        broker = stack.enter_context(LocalBroker(folder / "kafka")).address
        cli = stack.enter_context(Cli(folder, db=db, broker=broker, **SETTINGS))
        write_log(simulator, folder / "log.jsonl")
        note("Learning...")
        cli("learn", "log.jsonl", "--only", "ads", timeout=1_800)
        with Database(db or f"sqlite:///{cli.home / 'adtide.db'}").write() as conn:
            conn.execute(schema.due.delete())  # the first publication of every ranking is not what is measured
        site = Site(cli, "--role", "ingest", "--role", "ads")
        texts = iter(requests(simulator, int(given.seconds * 25_000)))
        site.worker.wait_until(lambda: b'adtide_state{state="ok"} 1' in site.get("/metrics").body, 600, every=1)
        children = {child.cmdline()[-1]: child for child in site.worker.children()}
        pin(children["http"], cores[0])
        pin(psutil.Process(), cores[-1])
        gc.disable()

        def take(condition):
            for name, way in ((f"{RATE}/s", Load.at_rate), ("saturation", Load.saturate)):
                rows.append((condition, name, *measure(site, children, texts, way, given.seconds)))

        take("idle")
        ended = threading.Event()
        events = threading.Thread(target=flow, args=(simulator, Sender(broker, "adtide."), ended))
        events.start()
        stack.callback(events.join)
        stack.callback(ended.set)
        site.worker.wait_until(lambda: children["trainer"].cpu_percent(0.5) > 20, 300)
        take("fine-tuning")
    headers = ("worker", "load", "requests/s", "p50 ms", "p99 ms", "server CPU µs a request", "trainer's CPU")
    print_table(headers, rows, f"GET /v1/ads over {len(simulator.world.ads):,} simulated ads")


if __name__ == "__main__":
    main()
