import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from models.errors import UserError
from models.text import normalise

seeded = settings(derandomize=True, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck))
queries = st.text('ab ,;"\n\té', max_size=6).map(lambda text: f"x{text}y")


@seeded
@given(st.lists(queries, min_size=1, max_size=12), st.sampled_from(",;\t"), st.sampled_from([0, csv.QUOTE_ALL]))
def test_what_a_csv_writer_writes_is_read_back_with_its_line_numbers(read, small_blocks, texts, separator, quoting):
    text, starts = io.StringIO(), []
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator="\n")
    writer.writerow(["user", "query", "volume"])
    for query in texts:
        starts.append(text.getvalue().count("\n"))
        writer.writerow(["u", query, 2])
    assert read(text.getvalue()).rows("row", "query") == list(zip(starts, map(normalise, texts), strict=True))


@seeded
@given(
    st.sampled_from([b"", b"query,ad,time,clicks\n", b"query\tvolume\n", b'{"query": "a"}\n']),
    st.lists(st.sampled_from([*(bytes([byte]) for byte in b'\n\n\r\t,;"\0\xff{}-a1 '), b"Total", b"1/2/2026"])),
)
def test_any_bytes_give_a_tally_that_adds_up_or_a_plain_error(read, start, pieces):
    try:
        reading = read(start + b"".join(pieces))
    except UserError as error:
        assert "\n" not in str(error)  # noqa: PT017
        return
    tally = reading.log.tally
    used = set(reading.rows("row")) if len(reading.events) else set()
    assert not used & {row.line - 1 for row in reading.refused}
    assert tally.passed_over == tally.rows - len(used) - len(reading.refused) >= 0


def test_a_stray_quote_does_not_swallow_the_rows_below(read):
    reading = read('query,volume\n"red pan,1\nwok,2\npan 12",3\n9" pan,4\n')
    assert reading.rows("query", "count") == [('"red pan', 1), ("wok", 2), ('pan 12"', 3), ('9" pan', 4)]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        (b"u,red, pan,2026-05-01,1", "bad-row"),
        (b"u,cut off", "bad-row"),
        (b"u, ,2026-05-01,1", "missing-field"),
        (b'u,"a, b",yesterday,1', "bad-time"),
        (b"u,wok,2026-05-01,-1", "bad-count"),
        (b"u,wok,2026-05-01,1.5", "bad-count"),
        (b"u,w\0k,2026-05-01,1", "nul-character"),
        (b"u,caf\xe9,2026-05-01,1", "not-utf8"),
        (b"u," + b"w" * 2000 + b",2026-05-01,1", "too-large"),
    ],
)
def test_a_bad_row_is_refused_alone_with_its_line_and_bytes(read, row, cause):
    good = b"u,wok,2026-05-01,1\n"
    reading = read(b"user,query,time,count\n" + good + b"\n" + row + b"\n" + good)
    assert reading.counts == (2, 0, 1)
    assert (reading.causes, reading.refused[0].original) == ([(4, cause)], row)
