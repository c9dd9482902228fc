import json

import pytest

from streams.decode import decode_lines
from streams.wire import LogLine


def decoded(*objects):
    events, _, refusals = decode_lines([json.dumps(item).encode() for item in objects], LogLine)
    rows = events.drop("backfill", "ranks").to_dicts()
    return [{name: value for name, value in row.items() if value is not None} for row in rows], refusals


def action(name, position=None, **fields):
    attributes = {"object": {"object_id": 9}, "position": position}
    return {"action_name": name, "query_id": "q", "event_attributes": attributes, **fields}


def test_a_query_joins_by_its_id_but_is_never_a_repeat_and_the_engines_request_is_no_query():
    query = {"user_query": "Wok", "query_id": "q", "client_id": "c", "timestamp": 1777629600000}
    query |= {"query": {"match_all": {}}, "query_response_hit_ids": ["a"]}
    assert decoded(query) == ([{"query": "wok", "user": "c", "ts": 1777629600, "count": 1, "query_id": "q"}], [])


def test_an_empty_search_box_does_not_make_the_engines_request_a_search():
    events, refusals = decoded({"user_query": "", "query": '{"match_all": {}}'})
    assert (events, [refusal.cause for refusal in refusals]) == ([], ["missing-field"])


@pytest.mark.parametrize("ordinal", [2, "2", {"index": 2}])
def test_a_click_has_its_object_and_place(ordinal):
    expected = {"ad": "9", "count": 1, "query_id": "q", "position": 2}
    assert decoded(action("click", {"ordinal": ordinal})) == ([expected], [])


@pytest.mark.parametrize("position", [None, {"ordinal": 0}, {"xy": {"x": 1, "y": 2}}])
def test_a_click_without_a_place_still_counts(position):
    assert decoded(action("click_through", position)) == ([{"ad": "9", "count": 1, "query_id": "q"}], [])


def test_an_impression_shows_an_ad_and_counts_no_search():
    expected = {"count": 0, "query_id": "q", "position": 3, "shown": ["9"]}
    assert decoded(action("impression", {"ordinal": 3})) == ([expected], [])


def test_other_actions_and_clicks_on_nothing_are_passed_over():
    assert decoded(action("add_to_cart", user_query="wok"), {"action_name": "click", "user_query": "wok"}) == ([], [])
