"""Giving dead letters a second try.

They go straight to the inbox, in the transaction that marks them. Through Kafka a crash could send one twice, and the
other consumers of a shared input topic would see it again.
"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import msgspec
import polars as pl

from models.errors import UserError
from models.refusals import Cause
from storage import dead_letters, inbox, offsets, triage
from storage.database import Database
from storage.dead_letters import DeadLetter
from storage.inbox import Parcel
from storage.triage import Kept
from streams import wire
from streams.ingest.records import read_events
from streams.kafka.cluster import Cluster
from streams.options import Topic

_FORMS: dict[Topic, type[wire.Event]] = {Topic.QUERIES: wire.Search, Topic.CLICKS: wire.Click}


class Resent(msgspec.Struct):
    resent: int = 0
    still_refused: int = 0
    """They stay, for another try after another fix."""
    not_events: int = 0
    """Rows of files, and catalogue entries, of which a newer one may have come since."""


@dataclass
class _Record:
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]] = ()


class _Reading(NamedTuple):
    passed: list[int]
    events: pl.DataFrame
    split_off: list[DeadLetter]
    """The bad lines of a letter that held several events."""


def resend(db: Database, cluster: Cluster, cause: Cause | None = None) -> Resent:
    """Reads the kept letters with the present settings, and counts those that now pass."""
    result, after = Resent(), 0
    while True:
        with db.read() as conn:
            found, since = triage.pending(conn, after, cause), offsets.live_since(conn)
        if not found:
            return result
        after = found[-1].id
        alike = defaultdict(list)
        for kept in found:
            alike[kept.letter.topic, kept.letter.cause].append(kept)
        for letters in alike.values():
            if (reading := _read(letters, cluster)) is None:
                result.not_events += len(letters)
                continue
            with db.write() as conn:
                if not triage.mark_resent(conn, reading.passed):
                    raise UserError("Someone else is sending the same dead letters again. None has been sent twice.")
                inbox.put(conn, [Parcel.of(reading.events.filter(pl.col("ts") >= since), time.time())])
                dead_letters.add(conn, reading.split_off)
            result.resent += len(reading.passed)
            result.still_refused += len(letters) - len(reading.passed)


def _read(letters: Sequence[Kept], cluster: Cluster) -> _Reading | None:
    """They share a topic and a cause. None unless they are searches or clicks."""
    first = letters[0].letter
    topic = next((each for each in _FORMS if first.topic in (each, cluster.name(each))), None)
    if topic is None:
        return None
    fields = {} if first.partition is None else cluster.options(topic).fields  # the fold writes in our own form
    [(events, refused)] = read_events([_record(kept) for kept in letters], _FORMS[topic], fields)
    if first.cause == Cause.NO_QUERY:  # its id has been seen, and would mark it as a repeat of itself
        events = events.with_columns(id=pl.lit(None, pl.String))
    bad, whole = {letter.value for letter in refused}, {kept.letter.value for kept in letters}
    passed = [kept.id for kept in letters if kept.letter.value not in bad]
    return _Reading(passed, events, [letter for letter in refused if letter.value not in whole])


def _record(kept: Kept) -> _Record:
    letter = kept.letter
    place = letter.topic, letter.partition or 0, letter.offset or 0
    return _Record(*place, int(kept.refused * 1000), letter.key, letter.value)
