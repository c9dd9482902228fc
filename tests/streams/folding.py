"""Feeding the fold from a test, and counting the same events the slow and obvious way."""

import json
import time
from collections import Counter
from contextlib import closing, contextmanager
from itertools import combinations

import sqlalchemy as sa

from models.text import normalise
from models.words import split_words
from storage import inbox, journal, leases
from streams.decode import decode_lines
from streams.fold import Fold
from streams.options import StreamOptions
from streams.tenure import Tenure
from streams.wire import LogLine


def take_lease(db, name):
    """Takes the lease from whoever holds it."""
    with db.write() as conn:
        conn.execute(sa.text("UPDATE leases SET expires = 0 WHERE name = :name"), {"name": name})
        return leases.acquire(conn, name, "test")


def new_fold(db, **options):
    return Fold(db, take_lease(db, "fold"), StreamOptions(**options))


@contextmanager
def slow_learner(db):
    """With `journal_mb=0`, a fold does one batch, and then one for each call of what this yields."""

    def catch_up():
        with db.write() as conn:
            journal.advance(conn, "ads", journal.extent(conn).last)

    with closing(Tenure.take(db, "ads")):
        catch_up()
        yield catch_up


def frame(events):
    """Events written as the contract's JSON objects."""
    decoded = decode_lines([json.dumps(event).encode() for event in events], LogLine)
    assert not decoded.refusals
    return decoded.events


def put(db, events):
    """Takes a frame, or what `frame` takes."""
    with db.write() as conn:
        inbox.put(conn, [inbox.Parcel.of(frame(events) if isinstance(events, list) else events, time.time())])


def feed(db, fold, *batches):
    """Folds each batch in a transaction of its own."""
    for events in batches:
        put(db, events)
        while fold.step():
            pass


def views(db):
    """The three SQL views, each as a dictionary from its key to its count."""
    with db.read() as conn:
        return {
            view: {tuple(row[:-1]): row[-1] for row in conn.execute(sa.text(f"SELECT * FROM {view}"))}
            for view in ("query_volumes", "query_clicks", "word_pairs")
        }


def expected_views(events):
    volumes, clicks, pairs = Counter(), Counter(), Counter()
    for event in events:
        query, count = normalise(event["query"]), event.get("count", 1)
        if "ad" in event:
            clicks[query, str(event["ad"])] += count
            continue
        volumes[query,] += count
        for pair in combinations(sorted(set(split_words(query))), 2):
            pairs[pair] += count
    return {"query_volumes": +volumes, "query_clicks": +clicks, "word_pairs": +pairs}
