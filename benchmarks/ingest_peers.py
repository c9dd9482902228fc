"""The job of `benchmarks.ingest` as users of other frameworks would write it.

Each peer normalises the query, drops repeated ids and keeps the three views as tables. They keep their ids in memory
alone, and no journal or decayed volumes, which is less work than adtide does.
"""

import argparse
import multiprocessing
import time
from collections import Counter
from itertools import combinations

import sqlalchemy as sa

from models.text import normalise
from models.words import split_words
from storage import dialects

metadata = sa.MetaData()


def _counts(name, keys, value):
    columns = [sa.Column(key, sa.Text, primary_key=True) for key in keys]
    return sa.Table(name, metadata, *columns, sa.Column(value, sa.BigInteger), sqlite_with_rowid=False)


VOLUMES = _counts("query_volumes", ["query"], "searches")
CLICKS = _counts("query_clicks", ["query", "ad"], "clicks")
PAIRS = _counts("word_pairs", ["word_a", "word_b"], "searches")
TOTAL = _counts("total", ["name"], "events")


class Graph:
    """Aggregates in memory, and stores a batch with one SQLAlchemy upsert for each table."""

    def __init__(self, url):
        self._engine = sa.create_engine(url.replace("postgresql:", "postgresql+psycopg:"))
        if self._engine.name == "sqlite":
            for pragma in ("journal_mode = WAL", "synchronous = NORMAL", "cache_size = -32768"):
                sa.event.listen(
                    self._engine, "connect", lambda conn, _, pragma=pragma: conn.execute(f"PRAGMA {pragma}")
                )
        metadata.create_all(self._engine)
        self._seen = set()
        self._added = {table: Counter() for table in (VOLUMES, CLICKS, PAIRS, TOTAL)}

    def add(self, event):
        key = ("ad" in event, event["id"])
        if key in self._seen:
            return
        self._seen.add(key)
        self._added[TOTAL]["events",] += 1
        if "ad" in event:
            self._added[CLICKS][normalise(event["query"]), event["ad"]] += 1
        else:
            self._added[VOLUMES][normalise(event["query"]),] += 1

    def commit(self):
        for (query,), searches in self._added[VOLUMES].items():
            for pair in combinations(sorted(set(split_words(query))), 2):
                self._added[PAIRS][pair] += searches
        with self._engine.begin() as conn:
            for table, counts in self._added.items():
                if counts:
                    *keys, value = names = table.c.keys()
                    upsert = dialects.insert(conn, table)
                    upsert = upsert.on_conflict_do_update(
                        index_elements=keys, set_={value: table.c[value] + upsert.excluded[value]}
                    )
                    conn.execute(
                        upsert, [dict(zip(names, (*key, n), strict=True)) for key, n in sorted(counts.items())]
                    )
                counts.clear()


def _quix(arguments, sink_add, sink_flush, **topic_options):
    from quixstreams import Application
    from quixstreams.sinks import BaseSink

    class Sink(BaseSink):
        def add(self, value, key, timestamp, headers, topic, partition, offset):
            sink_add(value, topic)

        def flush(self):
            sink_flush()

    app = Application(
        arguments.broker,
        consumer_group=arguments.group,
        auto_offset_reset="earliest",
        commit_interval=arguments.commit_interval,
        consumer_poll_timeout=0.1,
        loglevel="ERROR",
    )
    sink = Sink()
    for topic in ("queries", "clicks"):
        app.dataframe(app.topic(arguments.prefix + topic, **topic_options)).sink(sink)
    app.run()


def quix(arguments):
    """A custom sink, flushed at each checkpoint."""
    graph = Graph(arguments.db)
    _quix(arguments, lambda event, _: graph.add(event), graph.commit)


def quix_with_our_storage(arguments):
    """Quix Streams in Faust's place: our decoder, inbox and fold, the fold in a process of its own."""
    from storage import inbox
    from storage.database import Database
    from streams.decode import decode_lines
    from streams.wire import Click, Search

    db = Database.open(arguments.db, create=True)
    multiprocessing.get_context("spawn").Process(target=_fold, args=(arguments.db,)).start()
    forms = {f"{arguments.prefix}queries": Search, f"{arguments.prefix}clicks": Click}
    lines = {topic: [] for topic in forms}

    def flush():
        parcels = [inbox.Parcel.of(decode_lines(lines[at], form).events, time.time()) for at, form in forms.items()]
        with db.write() as conn:
            inbox.put(conn, parcels)
        for held in lines.values():
            held.clear()

    _quix(arguments, lambda value, topic: lines[topic].append(value), flush, value_deserializer="bytes")


def _fold(url):
    from storage.database import Database
    from streams.fold import Fold
    from streams.options import StreamOptions
    from streams.tenure import Tenure

    db = Database(url)
    fold = Fold(db, Tenure.take(db, "fold").lease, StreamOptions())
    while True:
        if not fold.step():
            time.sleep(0.02)


def stock_faust(arguments):
    """An ordinary agent that takes its events in batches."""
    import faust

    graph = Graph(arguments.db)
    app = faust.App(
        arguments.group, broker=f"kafka://{arguments.broker}", web_enabled=False, stream_buffer_maxsize=20_000
    )

    @app.agent(app.topic(f"{arguments.prefix}queries", f"{arguments.prefix}clicks"))
    async def count(stream):
        async for events in stream.take(10_000, within=arguments.commit_interval):
            for event in events:
                graph.add(event)
            graph.commit()

    faust.Worker(app, loglevel="ERROR").execute_from_commandline()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("peer", "broker", "prefix", "group", "db"):
        parser.add_argument(name)
    parser.add_argument("commit_interval", type=float)
    arguments = parser.parse_args()
    globals()[arguments.peer](arguments)
