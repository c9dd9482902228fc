"""The JSON that producers send, one type for each input topic. Unknown fields are ignored, and null means absent."""

from typing import Literal

import msgspec

Id = str | int

# Headers that `replay` puts on its records.
SOURCE_HEADER = "adtide-source"
BACKFILL_HEADER = "adtide-backfill"


class Event(msgspec.Struct, kw_only=True, gc=False):
    """What searches and clicks share. Names that start with `_` on the wire are written by `replay`."""

    query: str | None = None
    user: Id | None = None
    ts: float | str | None = None
    id: Id | None = None
    query_id: Id | None = None
    count: float | None = None
    row: int | None = msgspec.field(default=None, name="_row")
    # Either of these marks an event in the form of User Behavior Insights.
    action_name: object = None
    user_query: object = None


class Search(Event, gc=False):
    """A search. It needs `query`; `shown` lists its ads in display order."""

    shown: list[Id] | None = None
    position: float | None = msgspec.field(default=None, name="_position")
    bid_on: bool | None = msgspec.field(default=None, name="_bid_on")
    competition: float | None = msgspec.field(default=None, name="_competition")
    trend: float | None = msgspec.field(default=None, name="_trend")


class Click(Event, gc=False):
    """A click. It needs `ad`, and `query` or else `query_id`, the `id` of its search. `position` counts from 1."""

    ad: Id | None = None
    position: float | None = None


class LogLine(Click, gc=False):
    """A line of a JSON Lines log: a click if it has `ad`, and a search otherwise."""

    shown: list[Id] | None = None


class Ad(msgspec.Struct):
    """An entry of the catalogue, keyed by the ad's id. A tombstone withdraws the ad."""

    text: str | None = None
    keywords: list[str] | None = None
    status: Literal["active", "paused"] | None = None


class Seed(msgspec.Struct):
    """Watches the seed that is its key. A tombstone stops that."""
