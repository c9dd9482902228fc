"""A table's rows to events. A row is a search, and a click too when it names an ad, unless its columns count them."""

from collections import defaultdict, deque
from collections.abc import Callable, Iterator

import polars as pl

from models import limits
from models.events import IS_CLICK, admit
from models.refusals import Cause
from streams.logs import columns, dates, kdd, numbers
from streams.logs.layout import Format, Layout
from streams.logs.lines import LINE, Block
from streams.logs.options import DateOrder
from streams.logs.totals import Totals

AOL_WINDOW = 500_000
"""How many searches back an AOL row looks for the one that it belongs to."""

_BANDS = {"low": 1 / 6, "medium": 1 / 2, "high": 5 / 6}  # the middle of each of Keyword Planner's
_SMALL_NUMBER = 1e6
_CLICK_TOTALS = {"query", "ad", "campaign", "ad_group", "date", "clicks"}
_FACTS = ("bid_on", "competition", "trend")
COUNT, CLICKS = pl.col("count"), pl.col("clicks")


class Table:
    """Reads the blocks of one file, in order."""

    def __init__(self, layout: Layout, order: Callable[[], DateOrder], words: pl.DataFrame | None = None) -> None:
        """`words` has the `query` of each `id`, sorted by id, for a table that holds only the ids."""
        assert layout.dialect is not None
        self._layout, self._dialect = layout, layout.dialect
        self._order, self._words = order, words
        self._totals = Totals(layout)
        self._recent: deque[pl.Series] = deque()

    def read(self, block: Block, cells: pl.DataFrame) -> tuple[pl.DataFrame, Block]:
        """The events, each with its `line`; and the block, with its refusals."""
        if (totals := self._totals.find(cells, block.lines["text"])).any():
            cells = cells.filter(~totals)
        rows = self._values(cells if self._words is None else kdd.spelt_out(cells, self._words))
        for test, cause, detail in self._faults():
            if (bad := rows.select(test.fill_null(False)).to_series()).any():
                block, rows = block.refusing(rows["line"].filter(bad), cause, detail), rows.filter(~bad)

        events, kept, refusals = admit(rows)
        places = defaultdict(list)
        for at, cause, detail in refusals:
            places[cause, detail].append(at)
        for (cause, detail), ats in places.items():
            block = block.refusing(rows["line"].gather(ats), cause, detail)
        block = block._replace(refused=[self._dialect.as_written(row) for row in block.refused])
        rest = rows.select(LINE, CLICKS)
        events = events.select(name for name in events.columns if name in rows)
        return self._searches_and_clicks(events.hstack(rest[kept] if refusals else rest)), block

    def _values(self, cells: pl.DataFrame) -> pl.DataFrame:
        """The cells under the names and types of events, but with both a row's `count` of searches and its `clicks`."""
        rows = cells.select(LINE, "query", "surplus", "short").with_columns(
            *_counts(cells, self._layout), *_facts(cells, self._layout), ad=_ad(cells), position=_position(cells)
        )
        if "user" in cells:
            rows = rows.with_columns(_id(cells["user"]))
        if (times := times_of(cells)) is not None:
            rows = rows.with_columns(ts=dates.seconds(times, self._order))
        if "shown" in cells:
            ads = _id(cells["shown"]).str.extract_all(r"""[^\s,;|\[\]"']+""")
            rows = rows.with_columns(shown=ads)
        elif {"ad", "clicks", "position"} <= set(cells.columns):  # each row is one ad's showings in one slot
            rows = rows.with_columns(
                shown=pl.when(IS_CLICK & pl.col("position").is_not_null()).then(pl.concat_list("ad"))
            )
        return rows

    def _faults(self) -> Iterator[tuple[pl.Expr, Cause, str]]:
        """What only a table can get wrong. `admit` has the rules for every event."""
        yield pl.col("surplus"), Cause.BAD_ROW, "the row has more fields than the table has columns"
        yield pl.col("short"), Cause.BAD_ROW, "the row has too few fields"
        if self._words is not None:
            yield pl.col("query").is_null(), Cause.MISSING_FIELD, "the query's id is not in the file of words"
        if timed := [role for role in ("ts", "date") if role in self._layout.roles]:
            detail = (
                f"the time cannot be read; to do without it, pass --columns {','.join(f'{role}=' for role in timed)}"
            )
            # Under these names a small number is a week's, or a rank that has slipped a column, and not 1970.
            spelt = self._layout.format is Format.AOL or "date" in timed
            yield pl.col("ts").is_nan() | ((pl.col("ts") < _SMALL_NUMBER) & spelt), Cause.BAD_TIME, detail
        for name, role in (("count", "searches"), ("clicks", "clicks")):
            detail = f"the number of {role} is not plainly a whole number from 0 to {limits.COUNT:,}"
            yield ~pl.col(name).is_between(0, limits.COUNT), Cause.BAD_COUNT, detail

    def _searches_and_clicks(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Each row's search, followed by its click."""
        facts = (pl.col(name).is_not_null() for name in _FACTS if name in rows)
        searched = rows.select(pl.any_horizontal(COUNT > 0, *facts)).to_series()
        if self._layout.format is Format.AOL and {"user", "ts"} <= set(rows.columns):
            searched &= self._first_of_their_search(rows)
        clicked = rows.select(IS_CLICK & (CLICKS > 0)).to_series()
        order = pl.concat([searched.arg_true() * 2, clicked.arg_true() * 2 + 1]).sort()
        click = pl.lit(order % 2 == 1)
        slot = "shown" in rows and "shown" not in self._layout.roles
        return rows[order // 2].with_columns(
            *(pl.when(~click).then(name) for name in ("shown", *_FACTS) if name in rows),
            pl.when(click).then("ad"),
            pl.when(click | slot).then("position"),
            count=pl.when(click).then(CLICKS).otherwise(COUNT),
        )

    def _first_of_their_search(self, rows: pl.DataFrame) -> pl.Series:
        """AOL repeats a search for each of its clicks, and sorting by time can part those rows."""
        keys = rows.select("user", "query", "ts").hash_rows()
        first = keys.is_first_distinct()
        if self._recent:
            earlier = pl.concat(self._recent)
            first &= ~keys.is_in(earlier.filter(earlier.is_in(keys.implode())).implode())
        self._recent.append(keys.filter(first))
        while sum(map(len, self._recent)) - len(self._recent[0]) >= AOL_WINDOW:
            self._recent.popleft()
        return first


def times_of(cells: pl.DataFrame) -> pl.Series | None:
    """Each row's time as text, which a table may spread over a date and a time of day."""
    given = [cells[name] for name in ("date", "ts") if name in cells]
    if len(given) < 2:
        return given[0] if given else None
    date, time = pl.col("date"), pl.col("ts").fill_null("")
    joined = pl.when(time.str.contains(r"^$|^\d\d?:\d\d")).then(date + " " + time).otherwise(time)
    return cells.select(joined.str.strip_chars()).to_series()


def _id(cells: pl.Series) -> pl.Series:
    if cells.str.ends_with(".0").any():  # data frames write a column of numbers with a gap in it as floats
        cells = cells.str.replace(r"^(\d+)\.0$", "$1")
    return cells.set(numbers.blank(cells), None)


def _ad(cells: pl.DataFrame) -> pl.Expr:
    parts = [_id(cells[name]) for name in ("ad", "campaign", "ad_group") if name in cells]
    if len(parts) > 1:
        return pl.concat_str(parts, separator=" > ", ignore_nulls=True)
    return pl.lit(parts[0]) if parts else pl.lit(None, pl.String)


def _position(cells: pl.DataFrame) -> pl.Expr:
    """A report's average position is no slot, and a row without an ad has none, though logs write 0 there."""
    if "position" not in cells:
        return pl.lit(None, pl.Float64)
    return pl.when(_ad(cells).is_not_null()).then(numbers.counts(cells["position"]).fill_nan(None))


def _counts(cells: pl.DataFrame, layout: Layout) -> tuple[pl.Expr, pl.Expr]:
    given = {
        name: pl.lit(numbers.counts(cells[name]).fill_null(0))
        for name in ("searches", "clicks", "count")
        if name in cells
    }
    times = given.get("count", pl.lit(1.0))
    # A table that only totals clicks, as our own view does, tells nothing of searches.
    only_clicks = (
        layout.roles.keys() <= _CLICK_TOTALS and columns.key(layout.understood().get("clicks", "")) == "clicks"
    )
    searches = given.get("searches", pl.lit(0.0) if only_clicks else times)
    clicks = given.get("clicks", pl.lit(0.0) if "searches" in given else times)
    if "kind" in cells:
        clicked = cells["kind"].str.contains(columns.CLICK_KIND)
        searched = cells["kind"].str.contains(columns.SEARCH_KIND) & ~clicked
        searches = pl.when(searched).then(searches).otherwise(0)
        clicks = pl.when(clicked).then(clicks).otherwise(0)
    return searches.alias("count"), clicks.alias("clicks")


def _facts(cells: pl.DataFrame, layout: Layout) -> Iterator[pl.Expr]:
    """What an export knows about a query."""
    if "bid_on" in cells:
        yield pl.when(cells["bid_on"].str.contains("(?i)added|excluded|^y")).then(True).alias("bid_on")
    if "competition" in cells:
        value = numbers.decimals(cells["competition"])
        indexed = layout.format is Format.KEYWORD_PLANNER or (value > 1).any()
        band = cells["competition"].str.to_lowercase().replace_strict(_BANDS, default=None, return_dtype=pl.Float64)
        yield pl.coalesce(value / 100 if indexed else value, band).clip(0, 1).alias("competition")
    if "trend" in cells:
        yield (pl.lit(numbers.decimals(cells["trend"])) + 1).clip(0).alias("trend")
