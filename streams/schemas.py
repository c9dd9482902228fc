"""A JSON Schema for the values of each topic, generated from the types that read and write them."""

from typing import Any

import msgspec

from models import limits
from models.answers import KeywordList, Ranking
from models.refusals import Cause
from streams import ubi
from streams.options import OUTPUTS, Topic
from streams.wire import Ad, Click, Search, Seed

Schema = dict[str, Any]

_TYPES: dict[Topic, type[msgspec.Struct]] = {
    Topic.QUERIES: Search,
    Topic.CLICKS: Click,
    Topic.ADS: Ad,
    Topic.SEEDS: Seed,
    Topic.RANKINGS: Ranking,
    Topic.USER_RANKINGS: Ranking,
    Topic.KEYWORDS: KeywordList,
}


def _filled(name: str) -> Schema:
    return {"required": [name], "properties": {name: {"not": {"type": "null"}, "pattern": r"\S"}}}


# The types let every field be absent and every number be a float, so that `models.events` can name the cause of a
# refusal. These are its rules, as far as a schema can state them: it counts characters, and the limits are in bytes.
_REQUIRED = {
    Topic.QUERIES: [_filled("query")],
    Topic.CLICKS: [_filled("ad"), {"anyOf": [_filled("query"), _filled("query_id")]}],
}
_BOUNDS: dict[str, Schema] = {
    "query": {"maxLength": limits.QUERY_BYTES},
    "ad": {"maxLength": limits.AD_BYTES},
    **{name: {"maxLength": limits.ID_BYTES} for name in ("user", "id", "query_id")},
    "ts": {"minimum": 0, "description": "ISO 8601, in UTC where it names no zone, or epoch seconds or milliseconds."},
    "count": {"multipleOf": 1, "minimum": 0, "maximum": limits.COUNT},
    "position": {"multipleOf": 1, "minimum": 1, "maximum": limits.COUNT},
    "shown": {"maxItems": limits.SHOWN},
    "text": {"maxLength": limits.AD_TEXT_BYTES},
    "keywords": {"maxItems": limits.AD_KEYWORDS},
}


def topic_schema(topic: Topic) -> Schema:
    heading = {"$schema": "https://json-schema.org/draft/2020-12/schema", "title": f"adtide {topic}"}
    if topic is Topic.DEAD_LETTERS:
        description = "A refused event's bytes, which need not be JSON. The header `cause` starts with a $defs/Cause."
        return heading | {"description": description, "$defs": {"Cause": {"enum": list(Cause)}}}

    form = _TYPES[topic]
    _, definitions = msgspec.json.schema_components([form], schema_hook=lambda _: {"description": "Any value."})
    if topic in OUTPUTS:
        for definition in definitions.values():
            definition["required"] = list(definition["properties"])  # defaults are written out too
    schema: Schema = definitions.pop(form.__name__)
    if topic not in OUTPUTS:
        schema["properties"] = {
            name: field | _BOUNDS.get(name, {})
            for name, field in schema["properties"].items()
            if not name.startswith("_") and name not in ubi.MARKS
        }
    extras = {"allOf": _REQUIRED.get(topic), "$defs": definitions}
    del schema["title"]
    return heading | schema | {name: extra for name, extra in extras.items() if extra}
