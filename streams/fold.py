"""The fold: one transaction turns inbox rows into the graph's counts and a numbered journal batch."""

import time
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from typing import NamedTuple

import msgspec
import polars as pl

from models import graph as growth
from models import joins
from models.events import IS_CLICK, totals
from models.refusals import Cause
from storage import counted, dead_letters, forgotten, graph, inbox, journal, waiting
from storage.database import Connection, Database, DataRefusedError
from storage.dead_letters import DeadLetter
from storage.frames import pack_events, unpack_events
from storage.id_window import IdWindow, Page
from storage.inbox import Parcel
from storage.leases import Lease
from streams.merging import Merging
from streams.options import StreamOptions, Topic
from streams.retention import Retention
from streams.wire import LogLine

EVENTS_AT_ONCE = 200_000
_LONGEST_TICK = 5.0  # a longer gap between steps is an outage, and does not count against the windows
_EXPIRY_EVERY = 5.0


class _Matched(NamedTuple):
    """A batch after repeats are dropped and clicks are joined."""

    events: pl.DataFrame
    page: Page
    orphans: pl.DataFrame
    """New events whose search has not come."""
    released: pl.DataFrame
    """Events that were waiting and are now among `events`."""
    repeats: int


class Fold:
    def __init__(self, db: Database, lease: Lease, options: StreamOptions) -> None:
        self._db, self._lease, self._options = db, lease, options
        self._window_seconds = options.window_minutes * 60
        self._ticked = time.monotonic()
        self._retention = Retention(db, lease, options.retention_days)
        self._merging = Merging(db)
        self._totals: graph.Totals
        self._load()
        self._uptime = self._expired_at = self._totals.uptime

    def step(self) -> bool:
        """Folds one batch, if there is one and the journal has room. Says whether it did."""
        self._tick()
        with self._db.read() as conn:
            parcels = inbox.oldest(conn, EVENTS_AT_ONCE)
            full = bool(parcels) and journal.is_over(conn, self._options.journal_mb << 20)
        if full:
            with self._db.write(self._lease) as conn:
                if not journal.trim(conn, self._options.journal_mb << 20):
                    return False
        if parcels:
            self._fold_or_bisect(parcels)
        if self._uptime > self._expired_at + _EXPIRY_EVERY:
            self._expire()
        self._totals = self._retention.step(self._totals)
        self._merging.step(added=bool(parcels))
        return bool(parcels)

    def settle(self) -> None:
        self._merging.finish()

    def _load(self) -> None:
        with self._db.read() as conn:
            self._totals = graph.totals(conn)
            self._window = IdWindow(conn, self._window_seconds, self._options.window_ids)

    def _tick(self) -> None:
        last, self._ticked = self._ticked, time.monotonic()
        self._uptime += min(self._ticked - last, _LONGEST_TICK)

    def _fold(self, parcels: dict[int, Parcel]) -> None:
        events = unpack_events([parcel.events for parcel in parcels.values()])
        arrived = min(parcel.arrived for parcel in parcels.values())
        with self._db.read() as conn:
            sifted = counted.sift_events(conn, events)
            matched = self._match(conn, _disguised(conn, events.filter(sifted.fresh)))
            stored = graph.queries(conn, matched.events["query"].unique().sort())
            forgetting = forgotten.revision(conn)

        changed = growth.updated_queries(matched.events, stored)
        pairs = growth.new_pairs(changed)
        first_pairs = list(islice(pairs, 1))  # usually all of them: computed before the transaction
        clicks = growth.new_clicks(matched.events)
        entry = journal.Entry.of(_anonymous(matched.events) if forgetting else matched.events, changed)
        repeats = matched.repeats + int((~sifted.fresh).sum())
        sums = self._summed(matched.events, stored["searches"].null_count(), repeats)

        with self._db.write(self._lease) as conn:
            if forgotten.revision(conn) != forgetting:
                return  # the batch may hold a user who has just been forgotten: fold it again
            inbox.remove(conn, list(parcels))
            counted.mark(conn, sifted)
            self._window.add(conn, matched.page, self._uptime)
            waiting.remove(conn, matched.released)
            waiting.add(conn, matched.orphans, self._uptime)
            if entry.length:
                graph.add(conn, changed, chain(first_pairs, pairs), clicks)
                journal.append(conn, entry, arrived)
            graph.save_totals(conn, sums)
        self._totals = sums

    def _match(self, conn: Connection, events: pl.DataFrame) -> _Matched:
        keys = events.select(joins.REPEAT_KEY).to_series()
        seen = self._window.look_up(conn, keys.drop_nulls())["key"]
        fresh = events
        if len(seen) or keys.drop_nulls().n_unique() < keys.count():
            fresh = events.filter(keys.is_null() | (keys.is_first_distinct() & ~keys.is_in(seen.implode())))
        page = Page.of(joins.entries(fresh))
        matched = _Matched(fresh, page, fresh.clear(), fresh.clear(), events.height - fresh.height)
        if waiting.since(conn) is None and not fresh["query"].has_nulls():
            return matched

        released = waiting.for_searches(conn, joins.offered_ids(page.entries))
        orphans = pl.concat([released.drop("number"), fresh.filter(joins.NEEDS_QUERY)])
        known = pl.concat([self._window.look_up(conn, joins.wanted_keys(orphans)), page.entries])
        orphans = _disguised(conn, joins.joined(orphans, known))
        ready = pl.concat([fresh, orphans]).filter(~joins.NEEDS_QUERY)
        return matched._replace(events=ready, orphans=orphans.filter(joins.NEEDS_QUERY), released=released)

    def _summed(self, events: pl.DataFrame, new_queries: int, repeats: int) -> graph.Totals:
        old, now, live = self._totals, time.time(), pl.col("source").is_null()
        searches, clicks = totals(events)
        seen = events.select(
            first=pl.min_horizontal(pl.col("ts").min(), pl.lit(old.first_time, pl.Float64)),
            last=pl.max_horizontal(pl.col("ts").max(), pl.lit(old.clock, pl.Float64)),
            search=(live & ~IS_CLICK).any(),
            click=(live & IS_CLICK).any(),
            backfill=pl.col("backfill").any(),
        ).row(0, named=True)
        return graph.Totals(
            searches=old.searches + searches,
            clicks=old.clicks + clicks,
            queries=old.queries + new_queries,
            repeats=old.repeats + repeats,
            first_time=seen["first"],
            clock=seen["last"],
            last_search=now if seen["search"] else old.last_search,
            last_click=now if seen["click"] else old.last_click,
            last_backfill=now if seen["backfill"] else old.last_backfill,
            uptime=self._uptime,
        )

    def _fold_or_bisect(self, parcels: dict[int, Parcel]) -> None:
        """Data that the database refuses is halved until the one event at fault can be set aside."""
        try:
            self._fold(parcels)
        except DataRefusedError as error:
            self._load()
            numbers = list(parcels)
            if len(numbers) == 1:
                self._split(numbers[0], parcels[numbers[0]], str(error))
                return
            for half in (numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :]):
                self._fold_or_bisect({number: parcels[number] for number in half})

    def _split(self, number: int, parcel: Parcel, reason: str) -> None:
        events = unpack_events([parcel.events])
        with self._db.write(self._lease) as conn:
            inbox.remove(conn, [number])
            if events.height == 1:
                dead_letters.add(conn, list(_letters(events, Cause.DATABASE, reason)))
                return
            halves = events.iter_slices((events.height + 1) // 2)
            inbox.put(conn, [replace(parcel, events=pack_events(half), length=half.height) for half in halves])

    def _expire(self) -> None:
        """Gives up on clicks whose search has not come within the window."""
        with self._db.read() as conn:
            expired = (
                None if waiting.since(conn) is None else waiting.older_than(conn, self._uptime - self._window_seconds)
            )
        if expired is None or expired.height < waiting.PAGE:  # else the next step goes on
            self._expired_at = self._uptime
        if expired is None:
            return
        detail = f"no search with this `query_id` came within {self._options.window_minutes:g} minutes"
        self._totals = msgspec.structs.replace(self._totals, uptime=self._uptime)
        with self._db.write(self._lease) as conn:
            waiting.remove(conn, expired)
            dead_letters.add(conn, list(_letters(expired, Cause.NO_QUERY, detail)))
            graph.save_totals(conn, self._totals)


def _disguised(conn: Connection, events: pl.DataFrame) -> pl.DataFrame:
    """The events, with `SOMEBODY` for each forgotten user."""
    anonymous = forgotten.anonymise(conn, events)
    if anonymous is events:
        return events
    return anonymous.with_columns(pl.when(events["user"].is_not_null()).then(pl.col("user").fill_null(growth.SOMEBODY)))


def _anonymous(events: pl.DataFrame) -> pl.DataFrame:
    return events.with_columns(pl.col("user").replace(growth.SOMEBODY, None))


def _letters(events: pl.DataFrame, cause: Cause, detail: str) -> Iterator[DeadLetter]:
    """Where the original bytes were not kept, the event as it was understood stands in for them."""
    for event in events.iter_rows(named=True):
        if event["origin"] is not None:
            letter = msgspec.msgpack.decode(event["origin"], type=DeadLetter)
        else:
            fields = {name: event[name] for name in LogLine.__struct_encode_fields__ if event.get(name) is not None}
            topic = Topic.QUERIES if event["ad"] is None else Topic.CLICKS
            letter = DeadLetter(topic, None, None, event["row"] or 1, None, msgspec.json.encode(fields))
        yield letter._replace(cause=cause, detail=detail)
