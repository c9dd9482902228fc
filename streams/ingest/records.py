"""Kafka records to events, catalogue changes and dead letters."""

import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import msgspec
import numpy as np
import polars as pl

from models import limits
from models.refusals import Cause
from models.text import normalise
from storage.catalogue import Listing
from storage.dead_letters import DeadLetter
from streams import wire
from streams.decode import RefusedError, convert, decode_lines, parse, remap, split_record


class Record(Protocol):
    topic: str
    partition: int
    offset: int
    timestamp: int
    key: bytes | None
    value: bytes | None
    headers: Sequence[tuple[str, bytes]]


class Decoded(NamedTuple):
    events: pl.DataFrame
    letters: list[DeadLetter]


class _Lines(NamedTuple):
    """Every line of some records, with the place of its record, and its number in that record."""

    texts: list[bytes]
    record: np.ndarray
    number: np.ndarray


def read_events(records: Sequence[Record], form: type[wire.Event], fields: Mapping[str, str]) -> list[Decoded]:
    """Live records together, then the replayed ones, which are always in our own form, by source."""
    live: list[Record] = []
    replayed: dict[tuple[str, bool], list[Record]] = {}
    for record in records:
        if record.headers and (source := (headers := dict(record.headers)).get(wire.SOURCE_HEADER)):
            source_id = source[: limits.ID_BYTES].decode(errors="replace").replace("\0", "")
            replayed.setdefault((source_id, wire.BACKFILL_HEADER in headers), []).append(record)
        else:
            live.append(record)
    parts = [_decode(live, form, fields, None)] if live else []
    for (source_id, backfill), group in replayed.items():
        events, letters = _decode(group, form, {}, source_id)
        parts.append(Decoded(events.with_columns(backfill=backfill), letters))
    return parts


def read_ads(records: Sequence[Record], fields: Mapping[str, str]) -> tuple[list[Listing], list[DeadLetter]]:
    listings, letters = [], []
    for record in records:
        try:
            listings.append(_listing(_checked(_key(record), "the key", limits.AD_BYTES), record.value, fields))
        except RefusedError as refused:
            letters.append(_letter(record, 1, record.value, refused.cause, refused.detail))
    return listings, letters


def read_seeds(records: Sequence[Record]) -> tuple[dict[str, bool], list[DeadLetter]]:
    """Whether each seed is now watched."""
    watched, letters = {}, []
    for record in records:
        try:
            seed = _checked(normalise(_key(record)), "the key", limits.QUERY_BYTES)
            if record.value is not None:
                convert(parse(record.value), wire.Seed)
            watched[seed] = record.value is not None
        except RefusedError as refused:
            letters.append(_letter(record, 1, record.value, refused.cause, refused.detail))
    return watched, letters


def _decode(
    records: Sequence[Record], form: type[wire.Event], fields: Mapping[str, str], source: str | None
) -> Decoded:
    letters: list[DeadLetter] = []
    lines = _lines(records, letters)
    events, kept, refusals = decode_lines(lines.texts, form, fields=fields, normalised=source is not None)

    def letter(at: int, cause: str = "", detail: str = "") -> DeadLetter:
        return _letter(records[lines.record[at]], int(lines.number[at]), lines.texts[at], cause, detail)

    letters += (letter(*refusal) for refusal in refusals)
    orphans = events["query"].is_null().arg_true()
    if len(orphans):
        origins = [msgspec.msgpack.encode(letter(at)) for at in kept.gather(orphans)]
        events = events.with_columns(events["origin"].scatter(orphans, origins))

    now, ts = time.time(), pl.col("ts")
    if source is None and events["ts"].has_nulls():
        stamps = pl.Series([record.timestamp for record in records], dtype=pl.Int64).gather(lines.record).gather(kept)
        ts = pl.coalesce(ts, pl.when(stamps > 0).then(stamps / 1000), now)
    return Decoded(events.with_columns(ts.clip(upper_bound=now), source=pl.lit(source, pl.String)), letters)


def _lines(records: Sequence[Record], letters: list[DeadLetter]) -> _Lines:
    """Records without a usable value go to `letters`."""
    values = [record.value or b"" for record in records]
    if all(values) and max(map(len, values)) <= limits.LINE_BYTES and b"\n" not in b"".join(values):
        return _Lines(values, np.arange(len(values)), np.ones(len(values), int))
    texts: list[bytes] = []
    numbers: list[int] = []
    lengths = np.zeros(len(records), int)
    for place, (record, value) in enumerate(zip(records, values, strict=True)):
        if len(value) > limits.RECORD_BYTES:
            letters.append(
                _letter(record, 1, value, Cause.TOO_LARGE, f"the record is over {limits.RECORD_BYTES:,} bytes")
            )
        elif not value.strip():
            letters.append(_letter(record, 1, record.value, Cause.NO_VALUE, "the record has no value"))
        else:
            parts = split_record(value)
            filled = [number for number, part in enumerate(parts, 1) if part and not part.isspace()]
            texts += (parts[number - 1] for number in filled)
            numbers += filled
            lengths[place] = len(filled)
    return _Lines(texts, np.repeat(np.arange(len(records)), lengths), np.array(numbers, int))


def _letter(record: Record, line: int, value: bytes | None, cause: str, detail: str) -> DeadLetter:
    return DeadLetter(record.topic, record.partition, record.offset, line, record.key, value, cause, detail)


def _key(record: Record) -> str:
    try:
        return (record.key or b"").decode()
    except UnicodeDecodeError:
        raise RefusedError(Cause.NOT_UTF8, "the key is not UTF-8") from None


def _checked(text: str, what: str, most_bytes: int, *, may_be_blank: bool = False) -> str:
    if not (may_be_blank or text.strip()):
        raise RefusedError(Cause.MISSING_FIELD, f"{what} is missing or blank")
    if "\0" in text:
        raise RefusedError(Cause.NUL, f"{what} holds a NUL character")
    if len(text.encode()) > most_bytes:
        raise RefusedError(Cause.TOO_LARGE, f"{what} is over {most_bytes:,} bytes")
    return text


def _listing(ad: str, value: bytes | None, fields: Mapping[str, str]) -> Listing:
    if value is None:
        return Listing(ad, "withdrawn")
    entry = remap(parse(value), fields)
    if isinstance(entry, dict) and isinstance(status := entry.get("status"), str):
        entry["status"] = status.strip().lower()  # ad platforms write PAUSED, and a pause must not be refused
    found = convert(entry, wire.Ad)
    if len(found.keywords or ()) > limits.AD_KEYWORDS:
        raise RefusedError(Cause.TOO_LARGE, f"`keywords` has over {limits.AD_KEYWORDS:,} entries")
    text = _checked(found.text or "", "`text`", limits.AD_TEXT_BYTES, may_be_blank=True)
    keywords = filter(None, dict.fromkeys(map(normalise, found.keywords or ())))
    return Listing(ad, found.status or "active", text, [_checked(k, "a keyword", limits.QUERY_BYTES) for k in keywords])
