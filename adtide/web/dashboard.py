"""The dashboard's files, and the JSON that it draws. Unlike `/v1`, that may change with any release."""

import time
from importlib.resources import files
from mimetypes import guess_type
from typing import Annotated

import msgspec
from aiohttp import web

from adtide.web.asks import KeywordsAsk, from_url
from adtide.web.lists import Lists
from adtide.web.replies import reply
from adtide.web.vitals import Vitals
from storage import triage
from storage.ads import versions
from storage.vitals import samples

_POINTS = 150
_TOPICS, _SEEDS, _LETTERS = 10, 20, 3
_HEADERS = {"Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'", "Cache-Control": "no-cache"}


class _Period(msgspec.Struct):
    minutes: Annotated[int, msgspec.Meta(ge=1, le=samples.KEPT_SECONDS // 60)] = 15


def routes(lists: Lists, vitals: Vitals) -> list[web.RouteDef]:
    async def now(_: web.Request) -> web.Response:
        return reply((await vitals.look())._asdict())

    async def history(request: web.Request) -> web.Response:
        start = time.time() - 60 * from_url(request, _Period).minutes
        found = [each for each in await vitals.read(lambda conn: samples.since(conn, start)) if each.time >= start]
        return reply([{"time": each.time, **each.figures} for each in _spread(found)])

    async def details(_: web.Request) -> web.Response:
        topics, seeds = await lists.read(lambda suggester: (suggester.topics(), suggester.seeds()))
        letters = await vitals.read(lambda conn: triage.groups(conn, _LETTERS))
        models = [each._asdict() for each in await vitals.read(versions.listed)]
        return reply({"topics": topics[:_TOPICS], "seeds": seeds[:_SEEDS], "dead_letters": letters, "models": models})

    async def neighbourhood(request: web.Request) -> web.Response:
        seed = from_url(request, KeywordsAsk).seed
        found = await lists.read(lambda suggester: suggester.neighbourhood(seed))
        return reply(found._asdict() | {"links": [link._asdict() for link in found.links]})

    return [
        _file("/", "index.html"),
        *(_file(f"/static/{each.name}", each.name) for each in (files("adtide.web") / "static").iterdir()),
        *(web.get(f"/dashboard/{each.__name__}", each) for each in (now, history, details, neighbourhood)),
    ]


def _spread(found: list[samples.Sample]) -> list[samples.Sample]:
    """The last of each equal slice of time, as the older samples are the sparser."""
    if len(found) <= _POINTS:
        return found
    width = (found[-1].time - found[0].time) / _POINTS
    return list({each.time // width: each for each in found}.values())


def _file(path: str, name: str) -> web.RouteDef:
    body = (files("adtide.web") / "static" / name).read_bytes()

    async def send(_: web.Request) -> web.Response:
        return web.Response(body=body, content_type=guess_type(name)[0], charset="utf-8", headers=_HEADERS)

    return web.get(path, send)
