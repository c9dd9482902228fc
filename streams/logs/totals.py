"""Telling a report's rows of totals from searches for `total` or `total: war`."""

import polars as pl

from streams.logs import numbers
from streams.logs.layout import Format, Layout

_LABEL = "(?i:(grand )?(totals?|gesamt|summe|totale|totaal))( ?:.*)?"
# A real row has one of these where a row of totals has none. A report may total each day or campaign.
_REPORT_DETAILS = ("user", "ad", "ad_group", "match_type")
_LOG_DETAILS = (*_REPORT_DETAILS, "ts", "date", "campaign")


class Totals:
    """Looks at the blocks of one file, in order."""

    def __init__(self, layout: Layout) -> None:
        self._format = layout.format
        self._above = 0.0

    def find(self, cells: pl.DataFrame, lines: pl.Series) -> pl.Series:
        query = cells["query"].fill_null("")
        totals = query.is_in(["", "--"])
        if self._format is not Format.KEYWORD_PLANNER and totals.any():  # its sums by place and platform have no label
            totals &= lines.str.contains(f'(^|[\t,;|])[ "]*{_LABEL}[ "]*([\t,;|]|$)')
        named, sums_up = query.str.contains(f"^{_LABEL}$"), self._sums_up(cells)
        if not named.any():
            return totals
        telling = _REPORT_DETAILS if "searches" in cells else _LOG_DETAILS
        details = [numbers.blank(cells[name]) for name in telling if name in cells]
        bare = pl.all_horizontal(details) if details else query.str.contains(": ", literal=True)
        return totals | pl.select(pl.lit(named) & (sums_up | (pl.lit(query.str.contains("^[A-Z]")) & bare))).to_series()

    def _sums_up(self, cells: pl.DataFrame) -> pl.Expr:
        """Which rows' searches are those of all the rows above."""
        column = next((cells[name] for name in ("searches", "count") if name in cells), None)
        if column is None:
            return pl.lit(False)
        searches = numbers.counts(column).fill_nan(0).fill_null(0)
        above = searches.cum_sum() - searches + self._above
        self._above += float(searches.sum())
        return pl.lit((searches == above) & (above > 0))
