"""What requests may ask. These types check the input, and are the OpenAPI description's schemas."""

from typing import Annotated, Literal, TypeVar

import msgspec
from aiohttp import web
from msgspec import Meta

from models.ads.options import MOST_ADS
from models.keywords.options import Match
from models.refusals import Cause
from streams.decode import RefusedError, parse
from streams.wire import Id

A = TypeVar("A")

MOST_IN_A_BATCH = 1_000


class AdsAsk(msgspec.Struct, gc=False):
    query: Annotated[str, Meta(description="As typed: it is normalised here.")]
    user: Annotated[Id | None, Meta(description="Absent or empty for anyone.")] = None
    top: Annotated[int | None, Meta(description=f"1 to {MOST_ADS}; 20 by default. It cuts no `candidates`.")] = None
    candidates: Annotated[list[Id] | None, Meta(description=f"Score exactly these ads, up to {MOST_ADS}.")] = None


class KeywordsAsk(msgspec.Struct, frozen=True, gc=False):
    seed: Annotated[str, Meta(description="A word or a phrase.")]
    top: Annotated[int | None, Meta(description="The most related terms, and keywords; 20 by default.")] = None
    min_words: Annotated[int | None, Meta(description="Fewest words in a keyword; 3 by default.")] = None
    min_searches: Annotated[int | None, Meta(description="Fewest searches for a keyword; 3 by default.")] = None


class Download(msgspec.Struct, gc=False):
    format: Annotated[Literal["json", "csv"], Meta(description="`csv` is for Google Ads Editor.")] = "json"
    campaign: Annotated[str, Meta(description="The CSV's campaign.")] = "adtide"
    match: Annotated[Match, Meta(description="The CSV's match type.")] = Match.PHRASE


def from_url(request: web.Request, form: type[A]) -> A:
    return _convert(dict(request.query), form, strict=False)


async def from_body(request: web.Request, form: type[A]) -> A | list[A]:
    """An object is one ask, and an array a batch."""
    body = parse(await request.read())
    if not isinstance(body, list):
        return _convert(body, form)
    if len(body) > MOST_IN_A_BATCH:
        raise RefusedError(Cause.TOO_LARGE, f"a batch holds at most {MOST_IN_A_BATCH:,} asks")
    return _convert(body, list[form])  # type: ignore[valid-type]


def _convert(value: object, form: type[A], *, strict: bool = True) -> A:
    try:
        return msgspec.convert(value, form, strict=strict)
    except msgspec.ValidationError as error:
        missing = str(error).startswith("Object missing")
        raise RefusedError(Cause.MISSING_FIELD if missing else Cause.WRONG_TYPE, str(error)) from None
