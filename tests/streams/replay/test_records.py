import polars as pl
from polars.testing import assert_frame_equal

from models.events import IS_CLICK, conform
from streams.decode import decode_lines
from streams.options import Topic
from streams.replay.records import RECORD_BYTES, pack
from streams.simulator import Simulator
from streams.wire import Click, Search


def test_the_worker_decodes_from_the_records_exactly_what_was_packed():
    traffic = Simulator(1, shown=True).events(6_000)
    facts = {"query": ['größe "42"\\'], "count": [0], "bid_on": [True], "competition": [0.2], "trend": [1.5]}
    events = pl.concat([conform(pl.DataFrame(facts | {"position": [3], "shown": [["a"]]})), traffic])
    row = pl.int_range(pl.len())
    events = events.with_columns(row=row, source=pl.when(row < 7_000).then(pl.lit("a")).otherwise(pl.lit("b")))
    records = list(pack(events))
    assert max(len(record.value) for record in records) <= RECORD_BYTES
    assert sum(record.events for record in records) == len(events)
    for topic, form, wanted in (Topic.QUERIES, Search, ~IS_CLICK), (Topic.CLICKS, Click, IS_CLICK):
        decoded = (
            decode_lines(record.value.splitlines(), form).events.with_columns(source=pl.lit(record.source))
            for record in records
            if record.topic is topic
        )
        assert_frame_equal(pl.concat(decoded), events.filter(wanted), check_exact=True)
