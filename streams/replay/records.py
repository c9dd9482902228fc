"""Events as Kafka records: JSON Lines in the forms of `streams.wire`."""

import io
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import polars as pl

from models.events import IS_CLICK
from streams.options import Topic
from streams.wire import Click, Event, Search

RECORD_BYTES = 500_000
_EVENTS_A_TURN = 5_000  # searches and clicks take turns, so that neither topic runs ahead in time

_FORMS: dict[Topic, tuple[type[Event], pl.Expr]] = {Topic.QUERIES: (Search, ~IS_CLICK), Topic.CLICKS: (Click, IS_CLICK)}


class Record(NamedTuple):
    topic: Topic
    source: str
    value: bytes
    events: int


def pack(events: pl.DataFrame) -> Iterator[Record]:
    sources = events.partition_by("source") if events["source"].n_unique() > 1 else [events]
    for turn in (turn for frame in sources for turn in frame.iter_slices(_EVENTS_A_TURN)):
        for topic, (form, wanted) in _FORMS.items():
            for value in _cut(_json_lines(turn.filter(wanted), form)):
                yield Record(topic, turn["source"][0], value, value.count(b"\n"))


def _json_lines(events: pl.DataFrame, form: type[Event]) -> bytes:
    """Leaves out the fields that say nothing in any of the events."""
    if events.is_empty():
        return b""
    if (events["count"] == 1).all():
        events = events.drop("count")
    used = {column.name for column in events if column.null_count() < len(events)}
    fields = (field for field in msgspec.structs.fields(form) if field.name in used)
    lines = io.BytesIO()
    events.select(pl.col(field.name).alias(field.encode_name) for field in fields).write_ndjson(lines)
    return lines.getvalue()


def _cut(lines: bytes) -> Iterator[bytes]:
    start = 0
    while start < len(lines):
        end = lines.rfind(b"\n", start, start + RECORD_BYTES) + 1 or lines.index(b"\n", start) + 1
        yield lines[start:end]
        start = end
