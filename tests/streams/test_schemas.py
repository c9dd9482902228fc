import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from models.answers import Keyword, KeywordList, RankedAd, Ranking, RelatedTerm
from streams.decode import decode_lines
from streams.options import Topic
from streams.schemas import topic_schema
from streams.wire import Click, Search
from tests.rig.cli import ROOT

IDS = st.sampled_from(["a", "é 1", 17, "", " ", None, None, 1.5, True, ["a"], "x" * 2_000])
NUMBERS = st.sampled_from([1, 3, 2.0, None, None, 0, -1, 1.5, 10**12, "1"])
FIELDS = {
    "query": st.sampled_from(["shoes", "Größe 9", "shoes", "", " ", None, 5, "x" * 2_000]),
    "ts": st.sampled_from([1.7e9, 1_700_000_000_000, "2025-01-01T10:00:00Z", None, -5, []]),
    "shown": st.sampled_from([["a", 2], [], None, "a", [None]]),
    "unknown": st.just({"ignored": 1}),
    **dict.fromkeys(["ad", "user", "id", "query_id"], IDS),
    **dict.fromkeys(["count", "position"], NUMBERS),
}


@pytest.mark.parametrize("topic", Topic)
def test_the_published_schema_is_valid_and_current(topic):
    schema = topic_schema(topic)
    Draft202012Validator.check_schema(schema)
    assert json.loads((ROOT / "docs" / "schemas" / f"{topic}.json").read_text()) == schema, "run `make reference`"


@pytest.mark.parametrize(("topic", "form"), [(Topic.QUERIES, Search), (Topic.CLICKS, Click)])
@settings(derandomize=True, deadline=None, max_examples=100)
@given(changes=st.lists(st.one_of([st.tuples(st.just(name), value) for name, value in FIELDS.items()]), max_size=3))
def test_the_schema_accepts_what_the_decoder_admits(topic, form, changes):
    event = {"query": "shoes", "ad": "a1", **dict(changes)}
    admitted = not decode_lines([json.dumps(event).encode()], form).refusals
    assert Draft202012Validator(topic_schema(topic)).is_valid(event) == admitted


@pytest.mark.parametrize(
    ("topic", "answer"),
    [
        (Topic.RANKINGS, Ranking("shoes", None, "query", None, [RankedAd("a", 0.5, None, "query-history")])),
        (
            Topic.KEYWORDS,
            KeywordList("a", [RelatedTerm("b", 0.5)], [Keyword("a c d", "expansion", "c", 1, 3, 0, None, 1.5, 2)]),
        ),
    ],
)
def test_an_answer_fits_its_schema_only_with_its_version(topic, answer):
    validator, value = Draft202012Validator(topic_schema(topic)), json.loads(msgspec.json.encode(answer))
    validator.validate(value)
    del value["version"]
    assert not validator.is_valid(value)


def test_the_command_prints_the_schema(cli):
    assert json.loads(cli("schema", "user-rankings").stdout) == topic_schema(Topic.USER_RANKINGS)
