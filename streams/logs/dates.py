"""Times as logs, reports and spreadsheets write them. Day and month are never guessed."""

from collections.abc import Callable, Iterable
from math import nan

import polars as pl

from models.errors import UserError
from streams.logs.numbers import blank
from streams.logs.options import DateOrder

_DAY = 86_400
_SERIAL_OF_1970 = 25_569  # spreadsheets count days from 1900
_SERIAL_OF_2100 = 73_051

_ISO = [f"%Y-%m-%d{gap}%H:%M:%S{end}" for end in ("", "Z", "%.f", "%.fZ", "%.f%#z") for gap in " T"]
_DAY_OR_MONTH = r"^(?<first>\d\d?)[/.-](?<second>\d\d?)[/.-]\d\d(?:\d\d)?(?:\D|$)"
_PARTS = (
    r"^(?<date>.+?)(?:(?:t|:|,? +|,? at )(?<hour>\d\d?):(?<minute>\d\d)(?::(?<second>\d\d(?:[.,]\d+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt)? ?(?:(?<sign>[+-])(?<zone_hours>\d\d?):?(?<zone_minutes>\d\d)?)?)?$"
)
_WEEKDAY = r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*,? "
# Each applies once a date's separators have become single spaces. The pattern keeps 26 from being the year 26.
_FORMATS = {
    r"^\d{4} \d": "%Y %m %d",
    r"^\d\d? [a-z]+ \d{4}$": "%d %B %Y",
    r"^\d\d? [a-z]+ \d\d$": "%d %B %y",
    r"^[a-z]+ \d\d? \d{4}$": "%B %d %Y",
}
_NUMERIC = {DateOrder.DAY_FIRST: "%d %m", DateOrder.MONTH_FIRST: "%m %d"}


def seconds(cells: pl.Series, order: Callable[[], DateOrder]) -> pl.Series:
    """Epoch seconds: null where a cell is blank, NaN where it is no time. `order` is asked only if it matters."""
    times = _unknown(len(cells))
    for read in (_iso, _number, lambda text: _spelt(text, order)):
        unread = times.is_null() & (cells != "").fill_null(False)
        if not unread.any():
            return times
        times = read(cells) if unread.all() else times.scatter(unread.arg_true(), read(cells.filter(unread)))
    return times.zip_with(times.is_not_null() | blank(cells), pl.Series([nan]))


def date_order(columns: Iterable[pl.DataFrame]) -> DateOrder:
    """What the first date that can be read only one way shows. Takes frames of `line` and `ts`."""
    doubt = None
    for column in columns:
        dates = column.with_columns(pl.col("ts").str.extract_groups(_DAY_OR_MONTH).struct.unnest()).drop_nulls()
        first, second = pl.col("first").cast(pl.Int8), pl.col("second").cast(pl.Int8)
        day, month, either = (
            next((f"line {line} has {ts!r}" for line, ts, *_ in dates.filter(test).iter_rows()), None)
            for test in ((first > 12) & (second <= 12), (second > 12) & (first <= 12), first != second)
        )
        if day and month:
            raise UserError(f"its dates disagree: {day}, but {month}. Pass --dates day-first or --dates month-first.")
        if day or month:
            return DateOrder.DAY_FIRST if day else DateOrder.MONTH_FIRST
        doubt = doubt or either
    if doubt:
        raise UserError(
            f"{doubt}, which could be day-first or month-first. Pass --dates day-first or --dates month-first."
        )
    return DateOrder.DAY_FIRST  # day and month are equal throughout


def _epoch(text: pl.Series, pattern: str) -> pl.Series:
    return text.str.to_datetime(pattern, time_unit="us", strict=False).dt.epoch("us") / 1e6


def _iso(text: pl.Series) -> pl.Series:
    """A short cut for what `_spelt` would read too, by the pattern that fits the first value."""
    first = text.filter(text != "").head(1)
    pattern = next((pattern for pattern in _ISO if _epoch(first, pattern)[0] is not None), None)
    times = _epoch(text, pattern) if pattern else _unknown(len(text))
    return times.set(times < 0, None)  # 01-03-26 is not in the year 1


def _unknown(length: int) -> pl.Series:
    return pl.repeat(None, length, dtype=pl.Float64, eager=True)


def _number(text: pl.Series) -> pl.Series:
    """Epoch seconds to nanoseconds, a spreadsheet's serial day, or a date without separators."""
    number = pl.lit(text.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_nan(None))
    digits = text.str.len_bytes()
    return pl.select(
        pl.when(number.is_between(_SERIAL_OF_1970, _SERIAL_OF_2100))
        .then(((number - _SERIAL_OF_1970) * _DAY).round())
        .when(number.is_between(1e7, 1e8) & (digits == 8))
        .then(_epoch(text.set(digits != 8, None), "%Y%m%d").fill_null(nan))
        .when(number.is_between(1e13, 1e14) & (digits == 14))
        .then(_epoch(text.set(digits != 14, None), "%Y%m%d%H%M%S").fill_null(nan))
        .when(number >= 1e17)
        .then(number / 1e9)
        .when(number >= 1e14)
        .then(number / 1e6)
        .otherwise(number)
    ).to_series()


def _spelt(text: pl.Series, order: Callable[[], DateOrder]) -> pl.Series:
    tidy = text.str.normalize("NFKC").str.to_lowercase().str.replace(_WEEKDAY, "")
    parts = tidy.str.extract_groups(_PARTS).struct.unnest()
    spellings = parts["date"].unique().drop_nulls()
    days = parts["date"].replace_strict(spellings, _days(spellings, order), default=None, return_dtype=pl.Float64)

    def number(name: str) -> pl.Expr:
        return pl.col(name).str.replace(",", ".", literal=True).cast(pl.Float64, strict=False).fill_null(0)

    half, hour = pl.col("half"), number("hour")
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "pm"))
    zone = (number("zone_hours") * 3600 + number("zone_minutes") * 60) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    valid = (hour < 24) & (number("minute") < 60) & (number("second") < 61)
    time = hours * 3600 + number("minute") * 60 + number("second") - zone
    return parts.select(pl.when(valid).then(pl.lit(days) + time)).to_series()


def _days(dates: pl.Series, order: Callable[[], DateOrder]) -> pl.Series:
    formats = dict(_FORMATS)
    if dates.str.contains(_DAY_OR_MONTH).any():
        numeric = _NUMERIC[order()]
        formats |= {r"^\d\d? \d\d? \d{4}$": f"{numeric} %Y", r"^\d\d? \d\d? \d\d$": f"{numeric} %y"}
    # 26-03-01 may as well start with its year.
    known = dates.set(dates.str.contains(r"^\d\d?-\d\d?-\d\d$"), None)
    spaced = (
        known.str.replace(r"(\d)(st|nd|rd|th)\b", "$1").str.replace_all(r"[\s/.,-]+", " ").str.replace("sept ", "sep ")
    )
    spaced = spaced.str.replace(r"^([a-z]+ \d{4})$", "1 $1").str.replace(r"^(\d{4} \d\d)$", "$1 1")  # whole months
    readings = (_epoch(spaced.set(~spaced.str.contains(shape), None), pattern) for shape, pattern in formats.items())
    return pl.select(pl.coalesce(readings)).to_series()
