from math import nan

import polars as pl
import pytest

from streams.logs.numbers import counts, decimals


@pytest.mark.parametrize(
    "spelling",
    ["1204", "1,204", "1.204", "1 204", "1\u202f204", "1'204", "1204.0", "1,204.00", "1.204,0", "1.204e3", "１２０４"],
)
def test_a_count_is_the_same_in_every_locale(spelling):
    assert counts(pl.Series([spelling, "7"])).to_list() == [1204, 7]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (["", "--", "n/a", None], [None] * 4),
        (["< 10", "1K \u2013 10K", "10-100", "1.5M"], [0, 1000, 10, 1_500_000]),
        (["1.5", "12,5", "many", "inf", "1,2,3"], [nan] * 5),
        (["5.000", "12"], [5000, 12]),
        (["5.000", "12.000"], [nan, nan]),
        (["1.204", "0.5"], [nan, nan]),
    ],
)
def test_blanks_are_unknown_ranges_are_their_lower_end_and_doubt_is_no_number(column, expected):
    assert counts(pl.Series(column)).equals(pl.Series(expected, dtype=pl.Float64))


def test_decimals_take_percentages_and_decimal_commas():
    assert decimals(pl.Series(["25%", "-12,5 %", "9,900%", "0.5", "High"])).to_list() == [0.25, -0.125, 99, 0.5, None]
