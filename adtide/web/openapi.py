"""The OpenAPI description, made from the types that read requests and write answers."""

from functools import cache
from typing import Any

import msgspec

from adtide.web.asks import MOST_IN_A_BATCH, AdsAsk, Download, KeywordsAsk
from adtide.web.replies import Problem
from models.answers import KeywordList, Ranking

Schema = dict[str, Any]


@cache
def description() -> Schema:
    forms = (AdsAsk, KeywordsAsk, Download, Ranking, KeywordList, Problem)
    _, schemas = msgspec.json.schema_components(forms, ref_template="#/components/schemas/{name}")

    def parameters(*names: str) -> list[Schema]:
        return [
            {"name": field, "in": "query", "required": field in schemas[name]["required"], "schema": schema}
            for name in names
            for field, schema in schemas[name]["properties"].items()
            if field != "candidates"
        ]

    ads = _operations("ads", "Rank ads for a query", parameters("AdsAsk"), AdsAsk, Ranking)
    keywords = _operations(
        "keywords", "Suggest keywords", parameters("KeywordsAsk", "Download"), KeywordsAsk, KeywordList
    )
    keywords["get"]["responses"]["200"]["content"]["text/csv"] = {"schema": {"type": "string"}}
    return {
        "openapi": "3.1.0",
        "info": {"title": "adtide", "version": "1"},
        "paths": {"/v1/ads": ads, "/v1/keywords": keywords},
        "components": {"schemas": schemas, "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}}},
        "security": [{"token": []}, {}],
    }


def _operations(name: str, summary: str, parameters: list[Schema], ask: type, answer: type) -> Schema:
    return {
        "get": {
            "operationId": f"get_{name}",
            "summary": summary,
            "parameters": parameters,
            "responses": _responses(_reference(answer)),
        },
        "post": {
            "operationId": f"post_{name}",
            "summary": f"{summary}; an array is answered in order",
            "requestBody": {"required": True, **_json(_one_or_many(ask))},
            "responses": _responses(_one_or_many(answer)),
        },
    }


def _responses(answer: Schema) -> Schema:
    return {
        "200": {"description": "The answer.", **_json(answer)},
        "default": {"description": "Why there is none.", **_json(_reference(Problem))},
    }


def _one_or_many(form: type) -> Schema:
    return {"oneOf": [_reference(form), {"type": "array", "items": _reference(form), "maxItems": MOST_IN_A_BATCH}]}


def _reference(form: type) -> Schema:
    return {"$ref": f"#/components/schemas/{form.__name__}"}


def _json(schema: Schema) -> Schema:
    return {"content": {"application/json": {"schema": schema}}}
