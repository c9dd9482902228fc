import json
import time
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models import limits
from streams.decode import decode_lines
from streams.ingest.records import read_ads, read_events, read_seeds
from streams.wire import Click, LogLine, Search


def line(value):
    return value if isinstance(value, bytes) else json.dumps(value).encode()


def only_event(value, form=LogLine, **options):
    decoded = decode_lines([line(value)], form, **options)
    assert decoded.refusals == []
    return decoded.events.row(0, named=True)


def record(value, key=None, timestamp=1_700_000_000_000, headers=()):
    value = value if value is None else line(value)
    return SimpleNamespace(topic="t", partition=0, offset=5, timestamp=timestamp, key=key, value=value, headers=headers)


def test_ids_are_strings_and_null_unknown_and_blank_fields_are_absent():
    event = only_event(
        {"query": " Red\u3000SHOES ", "user": 2**70, "id": "", "count": None, "shown": [17, "a"], "x": {}}
    )
    wanted = {"query": "red shoes", "user": str(2**70), "id": None, "count": 1, "shown": ["17", "a"]}
    assert wanted.items() <= event.items()


def test_a_field_of_the_other_topic_is_unknown_whatever_its_type():
    assert only_event({"query": "a", "ad": {"x": 1}, "position": "top", "row": "x"}, Search)["ad"] is None
    assert only_event({"query": "a", "ad": "b", "shown": True}, Click)["shown"] is None


@pytest.mark.parametrize(
    "ts",
    [
        1772359200,
        1772359200000,
        1772359200.0,
        "1772359200",
        "2026-03-01T10:00:00Z",
        "2026-03-01 10:00",
        "20260301T100000Z",
        "2026-03-01T11:00:00.000000000+01:00",
    ],
)
def test_every_spelling_of_a_time_is_the_same_time(ts):
    assert only_event({"query": "a", "ts": ts})["ts"] == 1772359200


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (b"[1]", "wrong-type"),
        (b'"text"', "wrong-type"),
        (b'{"query": "a", "ad": "b"} x', "broken-json"),
        (b'{"query": "\\ud800", "ad": "b"}', "broken-json"),
        (b'{"query": "a", "ad": "b", "x": ' + b"[" * 100_000 + b"]" * 100_000 + b"}", "too-large"),
        (b'{"query": "a", "ad": "b", "x": ' + b"[" * 256 + b"]" * 256 + b"}", "too-large"),
        ({"query": "a"}, "missing-field"),
        ({"query": "a", "ad": " "}, "missing-field"),
        ({"query": "\u3000", "ad": "b"}, "missing-field"),
        ({"query": 5, "ad": "b"}, "wrong-type"),
        ({"query": "a", "ad": True}, "wrong-type"),
        ({"query": "a", "ad": "b", "count": "2"}, "wrong-type"),
        ({"query": "a", "ad": "b", "count": 1.5}, "bad-count"),
        ({"query": "a", "ad": "b", "count": 10**30}, "bad-count"),
        ({"query": "a", "ad": "b", "position": 0}, "bad-position"),
        ({"query": "a", "ad": "b", "ts": "yesterday"}, "bad-time"),
        ({"query": "a", "ad": "b", "ts": 1772359200000000}, "bad-time"),
        ({"query": "a", "ad": "b", "user": "a\0"}, "nul-character"),
        ({"query": "\ufdfa" * 100, "ad": "b"}, "too-large"),  # 300 bytes, which NFKC makes 3,300
        ({"query": "a " * (limits.QUERY_WORDS + 1), "ad": "b"}, "too-large"),
        ({"query": "a", "ad": "b" * (limits.AD_BYTES + 1)}, "too-large"),
        ({"query": "a", "ad": "b", "x": "x" * limits.LINE_BYTES}, "too-large"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_bad_click_is_refused_alone_with_its_cause(value, cause):
    good = line({"query": "fine", "ad": "a"})
    events, kept, refusals = decode_lines([good, line(value), good], Click)
    assert [(refusal.at, refusal.cause) for refusal in refusals] == [(1, cause)]
    assert (events["query"].to_list(), kept.to_list()) == (["fine", "fine"], [0, 2])


def test_an_event_at_every_limit_is_taken():
    event = {"query": "a " * limits.QUERY_WORDS, "count": limits.COUNT, "shown": ["b" * limits.AD_BYTES] * limits.SHOWN}
    assert only_event(event | {"x": json.loads("[" * 255 + "]" * 255)})["count"] == limits.COUNT


def test_a_record_is_one_object_however_it_is_laid_out_or_else_json_lines():
    records = [record(b'{\n  "query": "a"\n}\n'), record(b'\xef\xbb\xbf{"query": "b"}\r\n\r\n{"query": "c"}')]
    [(events, letters)] = read_events(records, Search, {})
    assert (events["query"].to_list(), letters) == (["a", "b", "c"], [])


def test_time_comes_from_the_record_and_never_lies_ahead():
    [(events, _)] = read_events([record({"query": "a"}), record({"query": "a", "ts": "2999-01-01"})], Search, {})
    assert events["ts"][0] == 1_700_000_000
    assert events["ts"][1] <= time.time()


def test_an_undated_row_of_a_replayed_log_stays_undated():
    [(events, _)] = read_events([record({"query": "a", "_row": 3}, headers=[("adtide-source", b"f")])], Search, {})
    assert events.select("ts", "source", "row").row(0) == (None, "f", 3)


def test_the_catalogue_and_the_seeds_follow_their_keys():
    listings, letters = read_ads([record({"keywords": ["Red  Tent", ""]}, b"a"), record(None, b"b"), record({})], {})
    assert [(item.ad, item.status, list(item.keywords)) for item in listings] == [
        ("a", "active", ["red tent"]),
        ("b", "withdrawn", []),
    ]
    assert [letter.cause for letter in letters] == ["missing-field"]
    assert read_seeds([record({}, b"Sony"), record({}, b"x"), record(None, b"X")]) == ({"sony": True, "x": False}, [])


SCALARS = (
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=6) | st.sampled_from(["a", 1, 2**64])
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2),
    max_leaves=3,
)
FIELDS = st.sampled_from(
    sorted({*Search.__struct_encode_fields__, *Click.__struct_encode_fields__, "status", "keywords", "text"})
)
OBJECTS = st.dictionaries(FIELDS, VALUES, max_size=3).map(lambda fields: line({"query": "a", "ad": "b"} | fields))
LINES = st.one_of(
    OBJECTS, OBJECTS, st.binary(max_size=12), st.tuples(OBJECTS, st.integers(0, 30)).map(lambda cut: cut[0][cut[1] :])
)


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(LINES, min_size=1, max_size=4), st.sampled_from([Search, Click, LogLine]))
def test_a_line_fares_the_same_alone_as_among_others(lines, form):
    together, alone = decode_lines(lines, form), [decode_lines([each], form) for each in lines]
    assert together.events.rows() == [row for each in alone for row in each.events.rows()]
    assert together.refusals == [r._replace(at=at) for at, each in enumerate(alone) for r in each.refusals]


@settings(derandomize=True, max_examples=100, deadline=None)
@given(st.lists(st.tuples(st.none() | LINES, st.none() | st.binary(max_size=3)), min_size=1, max_size=4))
def test_every_record_is_taken_or_becomes_a_dead_letter(pairs):
    records = [record(value, key) for value, key in pairs]
    assert sum(map(len, read_ads(records, {}))) == len(records)
    ours = [each for each in records if b"action_name" not in (each.value or b"")]
    assert sum(len(events) + len(letters) for events, letters in read_events(ours, Click, {})) >= len(ours)


@pytest.mark.parametrize(
    "event",
    [
        {"query": "a", "action_name": "search"},
        {"query": "a", "ad": "b", "action_name": "click"},
        {"query": "a", "ad": "b", "user_query": "A!"},
        {"query": "a", "user": "ann", "user_query": "A!"},
    ],
)
def test_a_native_event_stays_native_whatever_its_other_fields_are_called(event):
    found = only_event(event)
    assert (found["query"], found["ad"]) == ("a", event.get("ad"))
