"""User Behavior Insights (UBI 1.3) queries and events, as adtide's fields."""

from typing import Any

MARKS = ("action_name", "user_query")

_OURS_ALONE = frozenset({"ad", "user", "ts", "shown", "count"})
_CLICKS = frozenset({"click", "click_through", "item_click"})


def is_ubi(value: dict[str, Any]) -> bool:
    """An event of our own form may carry a field that happens to be named as one of the marks."""
    given = {name for name, field in value.items() if field is not None}
    if given & _OURS_ALONE or ("query" in given and "user_query" not in given):
        return False
    return bool(given.intersection(MARKS))


def translate(value: dict[str, Any]) -> dict[str, Any] | None:
    """The fields of a `wire.LogLine`, or None for an action that says nothing about searches or ads.

    UBI's own `query` is the engine's request, and its `query_id` may span several searches, so it never becomes `id`.
    The engine's hits need not have been seen: only impressions give `shown`.
    """
    event = {
        "query": value.get("user_query"),
        "query_id": value.get("query_id"),
        "user": value.get("client_id") or value.get("user_id"),  # a query names only its client
        "ts": value.get("timestamp"),
    }
    if value.get("action_name") is None:
        return event
    action = str(value["action_name"]).strip().lower()
    attributes = value.get("event_attributes")
    ad = _inside(attributes, "object", "object_id")
    position = _ordinal(_inside(attributes, "position", "ordinal"))
    if action in _CLICKS:
        # A click on a button or a facet has no object, and must not pass for a search.
        return None if ad in (None, "") else event | {"ad": ad, "position": position}
    if action == "impression" and ad not in (None, "") and position:
        return event | {"shown": [ad], "position": position, "count": 0}
    return None


def _inside(value: object, *path: str) -> object:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _ordinal(value: object) -> int | None:
    """A place counted from 1. Trackers write 0 or -1 when they have none, and UBI 1.0 nests it under `index`."""
    place = value.get("index") if isinstance(value, dict) else value
    if isinstance(place, str) and place.isdecimal():
        place = float(place)
    return int(place) if isinstance(place, int | float) and 1 <= place < 2**31 else None
