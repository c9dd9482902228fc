"""The one frame in which events travel, and the rules that admit a row to it.

A row is a click when it has an `ad`, and a search otherwise.
"""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import polars as pl

from models import limits
from models.refusals import Cause, Refusal
from models.text import normalise_column

SCHEMA = pl.Schema(
    {
        "query": pl.String(),  # normalised; null only until the fold has joined it by `query_id`
        "ad": pl.String(),
        "user": pl.String(),
        "ts": pl.Float64(),  # epoch seconds, never past the arrival; null in an undated log
        "count": pl.Int64(),  # a search of count 0 only reports: one showing of `shown`, or a vendor's facts
        "id": pl.String(),  # marks repeats
        "query_id": pl.String(),  # joins a click to the search that has it as `id`, or as its own `query_id`
        "position": pl.Int32(),  # from 1: of the clicked ad, or of the first ad in `shown` (null is 1)
        "shown": pl.List(pl.String()),
        "bid_on": pl.Boolean(),  # an export marks the term as added or excluded
        "competition": pl.Float32(),  # a vendor's, 0 to 1
        "trend": pl.Float32(),  # a vendor's: recent volume over earlier volume
        "source": pl.String(),  # the id of the file that it came from
        "row": pl.Int64(),  # its row in that file, from 0
        "backfill": pl.Boolean(),  # history sent at full speed: its answers are not urgent
        "ranks": pl.Boolean(),  # false for `learn --only keywords`
        "origin": pl.Binary(),  # while `query` is null: the dead letter that it may become
    }
)
_DEFAULTS = {"count": 1, "backfill": False, "ranks": True}
_EMPTY = {name: pl.Series(name, dtype=dtype) for name, dtype in {**SCHEMA, "click": pl.Boolean()}.items()}
_TEXTS = ("query", "ad", "user", "id", "query_id")
_LAST_TIME = 1e11  # the year 5138 in seconds, and 1973 in milliseconds

IS_CLICK = pl.col("ad").is_not_null()


class Admitted(NamedTuple):
    events: pl.DataFrame
    kept: pl.Series
    """For each event, its place among the rows handed in."""
    refusals: list[Refusal]


def conform(frame: pl.DataFrame) -> pl.DataFrame:
    """The frame with exactly the columns of `SCHEMA`; those that it lacks take their defaults."""
    held = {column.name: column for column in frame}
    columns = []
    for name, dtype in SCHEMA.items():
        column = held[name] if name in held else _EMPTY[name].clear(frame.height)
        if column.dtype != dtype:
            column = column.cast(dtype)
        columns.append(column.fill_null(_DEFAULTS[name]) if name in _DEFAULTS and column.has_nulls() else column)
    return pl.DataFrame(columns)


def totals(events: pl.DataFrame) -> tuple[int, int]:
    """The searches and the clicks that the events stand for."""
    count = pl.col("count")
    searches, clicks = events.select(count.filter(~IS_CLICK).sum(), clicks=count.filter(IS_CLICK).sum()).row(0)
    return searches, clicks


def admit(rows: pl.DataFrame, *, normalised: bool = False) -> Admitted:
    """Normalises raw rows, and parts the events from the refusals.

    `rows` has any of the columns of `SCHEMA`. `count` and `position` may be floats, and `ts` epoch seconds or
    milliseconds. A true in an extra column, `click`, says that the row must name an ad.
    """
    filled = frozenset(column.name for column in rows if column.null_count() < rows.height)
    rows = rows.hstack([_EMPTY[name].clear(rows.height) for name in _EMPTY.keys() - set(rows.columns)])
    if not normalised:
        rows = rows.hstack([normalise_column(rows.drop_in_place("query"))])
    tidied, broken, reasons = _checks(filled)
    rows = rows.lazy().with_columns(tidied).with_columns(broken=broken).with_row_index("at").collect()
    if rows["broken"].null_count() == rows.height:
        return Admitted(conform(rows), rows["at"], [])
    refusals = [Refusal(at, *reasons[number]) for at, number in rows.select("at", "broken").drop_nulls().iter_rows()]
    rows = rows.filter(pl.col("broken").is_null())
    return Admitted(conform(rows), rows["at"], refusals)


@lru_cache(maxsize=64)
def _checks(filled: frozenset[str]) -> tuple[list[pl.Expr], pl.Expr, list[tuple[Cause, str]]]:
    """For rows with these columns: how to tidy them, the number of the first rule that a row breaks, and the rules.

    On a small batch, planning a query costs more than running it, so rules for empty columns are left out.
    """
    ts = pl.col("ts")
    tidied = [_unless_blank(name) for name in _TEXTS if name in filled]
    tidied.append(pl.when(ts >= _LAST_TIME).then(ts / 1000).otherwise(ts))
    rules = [rule for rule in _rules() if (filled | {"query"}).intersection(rule[0].meta.root_names())]
    broken = pl.coalesce(pl.when(test).then(number) for number, (test, _, _) in enumerate(rules))
    return tidied, broken, [(cause, detail) for _, cause, detail in rules]


def _unless_blank(name: str) -> pl.Expr:
    return pl.when(pl.col(name).str.strip_chars() != "").then(pl.col(name)).alias(name)


def _not_whole(name: str, lowest: int, highest: int) -> pl.Expr:
    number = pl.col(name)
    return ~number.is_between(lowest, highest) | (number != number.floor())


def _rules() -> Iterator[tuple[pl.Expr, Cause, str]]:
    """What refuses a row; the first that applies gives the cause."""
    query, shown = pl.col("query"), pl.col("shown")
    joins = pl.col("query_id").is_not_null() & (
        IS_CLICK | ((pl.col("count") == 0) & shown.is_not_null()).fill_null(False)
    )
    yield pl.col("click") & ~IS_CLICK, Cause.MISSING_FIELD, "`ad` is missing or blank"
    yield query.is_null() & ~joins, Cause.MISSING_FIELD, "`query` is missing or blank"
    yield (
        _not_whole("count", 0, limits.COUNT),
        Cause.BAD_COUNT,
        f"`count` must be a whole number from 0 to {limits.COUNT:,}",
    )
    yield (
        _not_whole("position", 1, limits.COUNT),
        Cause.BAD_POSITION,
        "`position` must be a whole number, counted from 1",
    )
    yield (
        ~pl.col("ts").is_between(0, _LAST_TIME),
        Cause.BAD_TIME,
        "`ts` is not ISO 8601 or epoch time, from 1970 on",
    )
    sizes = {"query": limits.QUERY_BYTES, "ad": limits.AD_BYTES}
    for name in _TEXTS:
        most = sizes.get(name, limits.ID_BYTES)
        yield pl.col(name).str.contains("\0", literal=True), Cause.NUL, f"`{name}` holds a NUL character"
        yield pl.col(name).str.len_bytes() > most, Cause.TOO_LARGE, f"`{name}` is over {most:,} bytes"
    long_query = pl.when(query.str.len_bytes() > 2 * limits.QUERY_WORDS).then(query)
    yield (
        long_query.str.count_matches(" ", literal=True) >= limits.QUERY_WORDS,
        Cause.TOO_LARGE,
        f"`query` has over {limits.QUERY_WORDS} words",
    )
    yield shown.list.len() > limits.SHOWN, Cause.TOO_LARGE, f"`shown` has over {limits.SHOWN:,} ads"
    ad = pl.element()
    yield shown.list.eval(ad.str.contains("\0", literal=True)).list.any(), Cause.NUL, "`shown` holds a NUL character"
    yield (
        shown.list.eval(ad.str.len_bytes() > limits.AD_BYTES).list.any(),
        Cause.TOO_LARGE,
        f"an ad in `shown` is over {limits.AD_BYTES:,} bytes",
    )
