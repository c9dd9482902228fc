import pytest

from models.errors import UserError
from streams.logs.options import DateOrder
from tests.streams.logs.conftest import epoch

MOMENT = epoch("2026-05-13 14:30:00")


def table(*times):
    return "query\ttime\n" + "".join(f"wok\t{time}\n" for time in times)


SPELLINGS = [
    "2026-05-13 14:30:00",
    "2026-05-13T14:30:00.000Z",
    "2026-05-13T20:00:00+05:30",
    "2026-05-13 10:30:00 -0400",
    "2026-05-13 16:30:00+02",
    "2026-05-13 14:30:00 UTC",
    "2026/5/13 14:30",
    "13/05/2026 14:30",
    "13.05.26 14:30:00",
    "13 May 2026 14:30",
    "13-May-26 2:30 PM",
    "May 13th, 2026, 2:30:00\u202fpm",
    "Wed, 13 May 2026 14:30:00 GMT",
    "13/May/2026:14:30:00 +0000",
    "20260513143000",
    "46155.604166667",
    *(str(int(MOMENT) * scale) for scale in (1, 10**3, 10**6, 10**9)),
]


@pytest.mark.parametrize("spelling", [*SPELLINGS, "5/13/2026 2:30:00 PM"])
def test_every_spelling_gives_the_same_instant(read, spelling):
    assert read(table(spelling)).rows("ts") == [MOMENT]


def test_spellings_may_be_mixed_in_one_file(read):
    assert read(table("", *SPELLINGS)).rows("ts") == [None] + [MOMENT] * len(SPELLINGS)


def test_a_day_or_a_month_starts_at_midnight_utc(read):
    times = table("2026-05-01", "20260501", "May 2026", "2026-05", "1 May 2026 12:00 am")
    assert read(times).rows("ts") == [epoch("2026-05-01")] * 5


@pytest.mark.parametrize("time", ["2026-02-30", "2026-05-13 25:00", "14:30", "2026-05-13 14:30 EST", "26-05-13", "-5"])
def test_what_is_no_time_is_refused(read, time):
    assert read(table(time), dates=DateOrder.DAY_FIRST).causes == [(2, "bad-time")]


def test_the_number_of_a_week_is_no_time_in_1970(read):
    assert read("query,week\nwok,19\n").causes == [(2, "bad-time")]


def test_day_and_month_are_never_guessed(read):
    doubtful = table("01/01/2026", "01/02/2026")
    with pytest.raises(UserError, match=r"line 3 has '01/02/2026'.*--dates"):
        read(doubtful)
    assert read(doubtful, dates=DateOrder.DAY_FIRST).rows("ts")[1] == epoch("2026-02-01")
    assert read(doubtful, dates=DateOrder.MONTH_FIRST).rows("ts")[1] == epoch("2026-01-02")
    with pytest.raises(UserError, match="disagree"):
        read(table("13/01/2026", "01/13/2026"))


def test_a_date_far_down_the_file_settles_the_order_for_the_first_rows(read, small_blocks):
    assert read(table(*["01/02/2026"] * 30, "01/13/2026")).rows("ts")[0] == epoch("2026-01-02")


def test_until_and_since_part_a_log_with_no_gap_and_no_overlap(read):
    text = table("", int(MOMENT) - 1, int(MOMENT), int(MOMENT) + 1)
    assert read(text, until=MOMENT).rows("row") == [1, 2]
    later = read(text, since=MOMENT)
    assert (later.rows("row"), later.log.tally.outside) == ([3, 4], 2)
