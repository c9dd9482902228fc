"""JSON to the frame of `models.events`, for topics and files alike. A bad line is refused alone."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import chain
from math import nan
from operator import attrgetter, countOf
from typing import Any, TypeVar

import msgspec
import polars as pl

from models import limits
from models.events import SCHEMA, Admitted, admit
from models.refusals import Cause, Refusal
from streams import ubi
from streams.wire import Click, Event, LogLine

T = TypeVar("T")

_UNREADABLE = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_ANY = msgspec.json.Decoder()
_TOO_DEEP = f"the JSON is nested over {limits.JSON_DEPTH} deep"
_NO_FIELDS: Mapping[str, str] = {}


class RefusedError(Exception):
    def __init__(self, cause: Cause, detail: str) -> None:
        super().__init__(detail)
        self.cause = cause
        self.detail = detail


def decode_lines(
    lines: Sequence[bytes], form: type[Event], *, fields: Mapping[str, str] = _NO_FIELDS, normalised: bool = False
) -> Admitted:
    """Reads one event of the given form from each line.

    `fields` maps our names to the producer's, with dots for nesting. A line that is neither kept nor refused is a
    User Behavior Insights event that says nothing about searches or ads.
    """
    native = None if fields else _all_native(lines, form)
    if native is not None:
        return admit(_frame(native, form), normalised=normalised)

    items: dict[type[Event], dict[int, Event]] = {form: {}, LogLine: {}}
    refusals = []
    for at, line in enumerate(lines):
        try:
            if (item := _one(line, form, fields)) is not None:
                items[type(item)][at] = item
        except RefusedError as refused:
            refusals.append(Refusal(at, refused.cause, refused.detail))
    frames = (
        _frame(list(found.values()), kind).with_columns(place=pl.Series(list(found), dtype=pl.UInt32))
        for kind, found in items.items()
    )
    rows = pl.concat(frames, how="diagonal").sort("place")
    events, kept, refused_rows = admit(rows, normalised=normalised)
    places = rows["place"]
    refusals += (refusal._replace(at=places[refusal.at]) for refusal in refused_rows)
    return Admitted(events, places.gather(kept), sorted(refusals))


def split_record(value: bytes) -> list[bytes]:
    """A record is one JSON value or, failing that, JSON Lines."""
    if b"\n" not in value:
        return [value]
    try:
        msgspec.json.decode(value, type=msgspec.Raw)
    except _UNREADABLE:
        return value.split(b"\n")
    return [value]


def parse(line: bytes) -> Any:
    """The JSON value of one line, or a `RefusedError` that says why it has none."""
    if len(line) > limits.LINE_BYTES:
        raise RefusedError(Cause.TOO_LARGE, f"the event is over {limits.LINE_BYTES:,} bytes")
    try:
        value = _ANY.decode(line.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise RefusedError(Cause.NOT_UTF8, "the bytes are not UTF-8") from None
    except RecursionError:
        raise RefusedError(Cause.TOO_LARGE, _TOO_DEEP) from None
    except msgspec.DecodeError as error:
        raise RefusedError(Cause.BROKEN_JSON, str(error)) from None
    if _may_be_too_large(line) and _depth(value) > limits.JSON_DEPTH:
        raise RefusedError(Cause.TOO_LARGE, _TOO_DEEP)
    return value


def convert(value: object, form: type[T]) -> T:
    try:
        return msgspec.convert(value, form)
    except msgspec.ValidationError as error:
        raise RefusedError(Cause.WRONG_TYPE, str(error)) from None


def remap(value: Any, fields: Mapping[str, str]) -> Any:
    """The object with each mapped field copied to our name for it."""
    if not fields or not isinstance(value, dict):
        return value
    return value | {name: _at_path(value, path) for name, path in fields.items()}


def _at_path(value: Any, path: str) -> Any:
    if isinstance(value, list):  # `results.id` is the id of each result
        return [_at_path(item, path) for item in value]
    if not isinstance(value, dict):
        return None
    if path in value:
        return value[path]
    head, _, rest = path.partition(".")
    return _at_path(value.get(head), rest) if rest else None


def _may_be_too_large(line: bytes) -> bool:
    return len(line) > limits.LINE_BYTES or line.count(b"[") + line.count(b"{") > limits.JSON_DEPTH


def _depth(value: object) -> int:
    depth = 0
    level: list[Any] = [value]
    while level := [
        item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
    ]:
        depth, level = depth + 1, list(chain.from_iterable(level))
    return depth


def _all_native(lines: Sequence[bytes], form: type[Event]) -> list[Event] | None:
    """The usual case, without a Python loop: every line is a well-formed event of our own."""
    if max(map(len, lines), default=0) > 2 * limits.JSON_DEPTH and any(map(_may_be_too_large, lines)):
        return None
    try:
        items = list(map(msgspec.json.Decoder(form).decode, lines))
    except _UNREADABLE:
        return None
    marked = any(countOf(map(attrgetter(mark), items), None) < len(items) for mark in ubi.MARKS)
    return None if marked else items


def _one(line: bytes, form: type[Event], fields: Mapping[str, str]) -> Event | None:
    if natives := None if fields else _all_native((line,), form):
        return natives[0]
    value = remap(parse(line), fields)
    if not fields and isinstance(value, dict) and ubi.is_ubi(value):
        translated = ubi.translate(value)
        return None if translated is None else convert(translated, LogLine)
    return convert(value, form)


def _frame(items: Sequence[Event], form: type[Event]) -> pl.DataFrame:
    columns = [pl.repeat(form is Click, len(items), eager=True).alias("click")]
    for name in SCHEMA.keys() & set(form.__struct_fields__):
        values = list(map(attrgetter(name), items))
        if values.count(None) < len(values):
            columns.append(_COLUMNS.get(name, _plain)(name, values))
    return pl.DataFrame(columns)


def _plain(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, values, SCHEMA[name], strict=False)


def _numbers(name: str, values: list[Any]) -> pl.Series:
    return pl.Series(name, values, pl.Float64)


def _ids(name: str, values: list[Any]) -> pl.Series:
    try:
        return pl.Series(name, values, pl.String)
    except TypeError:
        return pl.Series(name, [value if value is None else str(value) for value in values], pl.String)


def _id_lists(name: str, values: list[Any]) -> pl.Series:
    # polars is slow to build a list column from Python lists, and quick to group a flat one.
    flat = pl.DataFrame(_ids(name, [ad for ads in values if ads for ad in ads]))
    owner = pl.Series("owner", [owner for owner, ads in enumerate(values) if ads for _ in ads], pl.Int64)
    lists = flat.with_columns(owner.set_sorted()).group_by("owner", maintain_order=True).agg(name)
    owners = pl.select(owner=pl.int_range(len(values)))
    return owners.join(lists, on="owner", how="left", maintain_order="left")[name]


def _times(name: str, values: list[Any]) -> pl.Series:
    return _numbers(name, [_seconds(value) if type(value) is str else value for value in values])


def _seconds(text: str) -> float | None:
    """Epoch seconds of an ISO 8601 time or of a number in quotes; NaN, which `admit` refuses, for anything else."""
    try:
        moment = datetime.fromisoformat(text) if not text[:9].isdigit() or len(text) == 8 else float(text)
    except ValueError:
        return nan if text.strip() else None
    if isinstance(moment, float):
        return moment
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


_COLUMNS = {
    **dict.fromkeys(("ad", "user", "id", "query_id"), _ids),
    **dict.fromkeys(("count", "position"), _numbers),
    "shown": _id_lists,
    "ts": _times,
}
