"""Stores fetched records together with their next offset, so that a crash can neither lose nor repeat one."""

import logging
import time
from bisect import bisect_left
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from operator import attrgetter
from typing import NamedTuple

import polars as pl
from kafka import KafkaAdminClient

from models.errors import UserError
from models.refusals import Cause
from storage import catalogue, dead_letters, inbox, offsets
from storage.database import Connection, Database, DataRefusedError
from storage.dead_letters import DeadLetter
from storage.inbox import Parcel
from storage.offsets import OffsetMovedError, Partition, Position
from streams import wire
from streams.ingest.records import Record, read_ads, read_events, read_seeds
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.kafka.topics import Span, group_clients, reaching, spans
from streams.options import INPUTS, StreamOptions, Topic

log = logging.getLogger(__name__)

Write = Callable[[Connection], None]

_CLIENT = "adtide-"


class Batch(NamedTuple):
    """All that a partition holds from `start` up to `end`. Transaction markers take offsets, but are no records."""

    partition: Partition
    start: int
    end: int
    records: Sequence[Record]

    def halves(self) -> tuple["Batch", "Batch"]:
        middle = len(self.records) // 2
        border = self.records[middle].offset
        first = self._replace(end=border, records=self.records[:middle])
        return first, self._replace(start=border, records=self.records[middle:])


class GroupTakenError(UserError):
    """Workers of another database read our topics."""


class Ledger:
    def __init__(self, db: Database, cluster: Cluster, options: StreamOptions) -> None:
        self._db, self._cluster, self._inbox_bytes = db, cluster, options.inbox_mb << 20
        self._admin: KafkaAdminClient | None = None
        self.topics = {cluster.name(topic): topic for topic in INPUTS}
        self.is_full = False
        """Whether the inbox was full when last seen."""
        with db.read() as conn:
            self.client_id = _CLIENT + offsets.reader(conn)

    def store(self, batches: Sequence[Batch]) -> bool:
        """Stores what is new in one transaction. False if records before a batch are missing, and must be fetched."""
        try:
            return self._store(batches)
        except DataRefusedError as error:
            if len(batches) == 1 and len(batches[0].records) == 1:
                return self._set_aside(batches[0], str(error))
            parts = batches if len(batches) > 1 else batches[0].halves()
            stored = [self.store([part]) for part in parts]
            return all(stored)

    def check_group(self) -> None:
        """Two databases in one consumer group would each be given a part of the events."""
        with reaching(self._cluster):
            clients = group_clients(self._connected(), self._cluster)
        if any(client.startswith(_CLIENT) and client != self.client_id for client in clients):
            raise GroupTakenError(
                f"A worker with another database reads the topics {self._cluster.prefix}*, and each would count only a"
                " part of the events. Give them one PostgreSQL database, or a prefix each."
            )

    def close(self) -> None:
        if self._admin:
            self._admin.close()

    def _store(self, batches: Sequence[Batch]) -> bool:
        while True:
            positions = self.positions()
            with self._db.read() as conn:
                since = offsets.live_since(conn)
            writes, whole = [], True
            for batch in sorted(batches, key=attrgetter("partition")):
                position = positions.get(batch.partition)
                if position is None or batch.start > position.ingested:
                    whole = False
                elif batch.end > position.ingested:
                    writes += self._writes(batch, position.ingested, since)
            try:
                with self._db.write() as conn:
                    for write in writes:
                        write(conn)
            except OffsetMovedError:
                continue  # a worker that had not noticed the rebalance was quicker
            return whole

    def _set_aside(self, batch: Batch, reason: str) -> bool:
        """Passes the one record that the database refuses."""
        [record] = batch.records
        letter = DeadLetter(*batch.partition, record.offset, 1, record.key, record.value, Cause.DATABASE, reason)
        with suppress(OffsetMovedError), self._db.write() as conn:
            offsets.advance(conn, batch.partition, batch.start, batch.end)
            dead_letters.add(conn, [letter])
            return True
        return False

    def _connected(self) -> KafkaAdminClient:
        self._admin = self._admin or self._cluster.admin(request_timeout_ms=10_000)
        return self._admin

    def positions(self) -> dict[Partition, Position]:
        with self._db.read() as conn:
            self.is_full = inbox.load(conn).bytes > self._inbox_bytes
            return offsets.positions(conn)

    def locate(self, partitions: Collection[Partition]) -> dict[Partition, int]:
        """Where to fetch each partition from, after checking that Kafka still has the log that we were reading."""
        positions = self.positions()  # before asking Kafka, so that no stored offset can be past a log's end
        self.check_group()
        with reaching(self._cluster):
            held = spans(self._connected(), {topic for topic, _ in partitions})
        if gone := sorted({topic for topic, number in partitions if (topic, number) not in held}):
            raise BrokerAwayError(f"Kafka does not list all of {', '.join(gone)}.")
        return {
            partition: self._start(partition, held[partition], positions.get(partition)) for partition in partitions
        }

    def _start(self, partition: Partition, span: Span, position: Position | None) -> int:
        topic, number = partition
        if position is None:
            with self._db.write() as conn:
                offsets.begin(conn, partition, span.topic_id, span.start)
                return offsets.positions(conn)[partition].ingested
        fix = f"To read it from its beginning, on top of the present graph: adtide rebind --topic {self.topics[topic]}"
        if position.topic_id != span.topic_id:
            raise UserError(f"The topic {topic} was deleted and made again; what was unread in it is lost. {fix}")
        if position.ingested > span.end:
            raise UserError(f"{topic}[{number}] ends at {span.end}, but was read up to {position.ingested}. {fix}")
        if position.ingested >= span.start:
            return position.ingested
        lost = span.start - position.ingested
        with suppress(OffsetMovedError), self._db.write() as conn:
            offsets.advance(conn, partition, position.ingested, span.start, lost)
            log.error("Kafka deleted %d records of %s[%d] before they were read. They are lost.", lost, topic, number)
        return span.start

    def _writes(self, batch: Batch, stored: int, since: float) -> list[Write]:
        """Decodes the records from offset `stored` on, outside any transaction."""
        records = batch.records[bisect_left(batch.records, stored, key=attrgetter("offset")) :]
        name, number = batch.partition
        topic = self.topics[name]
        fields = self._cluster.options(topic).fields
        writes: list[Write] = [partial(offsets.advance, partition=batch.partition, expected=stored, offset=batch.end)]
        if topic is Topic.ADS:
            listings, letters = read_ads(records, fields)
            writes.append(partial(catalogue.put, listings=listings))
        elif topic is Topic.SEEDS:
            watched, letters = read_seeds(records)
            writes.append(partial(catalogue.watch, watched=watched))
        else:
            parts = read_events(records, wire.Search if topic is Topic.QUERIES else wire.Click, fields)
            letters = [letter for part in parts for letter in part.letters]
            wanted = pl.col("source").is_not_null() | (pl.col("ts") >= since)
            parcels = (
                Parcel.of(part.events.filter(wanted) if since else part.events, _arrival(records)) for part in parts
            )
            placed = [replace(parcel, topic=name, partition=number, first_offset=stored) for parcel in parcels]
            writes.append(partial(inbox.put, parcels=placed))
        return [*writes, partial(dead_letters.add, letters=letters)]


def _arrival(records: Sequence[Record]) -> float:
    stamp = records[0].timestamp / 1000
    return stamp if 0 < stamp < time.time() else time.time()
