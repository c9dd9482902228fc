"""`/v1`: rankings and keyword lists, singly and in batches."""

from collections.abc import Awaitable, Callable, Sequence
from typing import TypeVar

import msgspec
from aiohttp import web

from adtide.web.asks import AdsAsk, Download, KeywordsAsk, from_body, from_url
from adtide.web.lists import Lists
from adtide.web.openapi import description
from adtide.web.rankings import Rankings
from adtide.web.replies import reply
from models.answers import Answer
from models.keywords.export import ads_editor_csv

A = TypeVar("A", bound=msgspec.Struct)


def routes(rankings: Rankings, lists: Lists) -> list[web.RouteDef]:
    async def get_ads(request: web.Request) -> web.Response:
        [ranking] = await rankings.rank([from_url(request, AdsAsk)])
        return reply(ranking)

    async def post_ads(request: web.Request) -> web.Response:
        return await _one_or_many(request, AdsAsk, rankings.rank)

    async def get_keywords(request: web.Request) -> web.Response:
        download, answers = from_url(request, Download), await lists.suggest([from_url(request, KeywordsAsk)])
        if download.format == "json":
            return reply(answers[0])
        headers = {"Content-Disposition": 'attachment; filename="keywords.csv"'}
        csv = ads_editor_csv(answers, download.campaign, download.match).csv
        return web.Response(body=csv, content_type="text/csv", charset="utf-8", headers=headers)

    async def post_keywords(request: web.Request) -> web.Response:
        return await _one_or_many(request, KeywordsAsk, lists.suggest)

    async def openapi(_: web.Request) -> web.Response:
        return reply(description())

    return [
        web.get("/v1/ads", get_ads),
        web.post("/v1/ads", post_ads),
        web.get("/v1/keywords", get_keywords),
        web.post("/v1/keywords", post_keywords),
        web.get("/openapi.json", openapi),
    ]


async def _one_or_many(
    request: web.Request, form: type[A], answer: Callable[[Sequence[A]], Awaitable[Sequence[Answer]]]
) -> web.Response:
    asked = await from_body(request, form)
    return reply(await answer(asked) if isinstance(asked, list) else (await answer([asked]))[0])
