"""JSON replies, and errors that name their cause."""

import msgspec
from aiohttp import web

BAD_VALUE = "bad-value"


class Problem(msgspec.Struct):
    """`cause` is one of a fixed set, for programs; `error` is a sentence, for people."""

    cause: str
    error: str


def reply(value: object, status: int = 200) -> web.Response:
    return web.Response(body=msgspec.json.encode(value), status=status, content_type="application/json")


def problem(status: int, cause: str, error: str) -> web.Response:
    return reply(Problem(cause, error), status)
