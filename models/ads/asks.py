"""A request for a ranking, and its limits."""

import msgspec

from models import limits
from models.ads.options import MOST_ADS
from models.errors import UserError
from models.text import normalise


class Ask(msgspec.Struct, frozen=True, gc=False):
    """With `candidates`, exactly those ads are scored. Ids are strings, and 17 is "17"."""

    query: str
    user: str | int | None = None
    candidates: list[str | int] | None = None


class CheckedAsk(msgspec.Struct, frozen=True, gc=False):
    """The query is normalised, and the candidates are distinct. An empty query asks for what suits any."""

    query: str
    user: str | None = None
    candidates: list[str] | None = None

    @classmethod
    def of(cls, ask: Ask, *, blank: bool = False) -> "CheckedAsk":
        """A blank query is an error, unless `blank` allows it."""
        # Normalising can shrink text, but no real query by this much.
        query = normalise(_within(ask.query, "`query`", 16 * limits.QUERY_BYTES, limits.QUERY_BYTES))
        if not _within(query, "`query`", limits.QUERY_BYTES) and not blank:
            raise UserError("`query` is blank.")
        user = "" if ask.user is None else _within(str(ask.user), "`user`", limits.ID_BYTES)
        if ask.candidates is None:
            return cls(query, user if user.strip() else None)
        if len(ask.candidates) > MOST_ADS:
            raise UserError(f"`candidates` has {len(ask.candidates):,} ads, and at most {MOST_ADS} can be scored.")
        ads = [_within(ad, "An ad in `candidates`", limits.AD_BYTES) for ad in dict.fromkeys(map(str, ask.candidates))]
        if not all(ad.strip() for ad in ads):
            raise UserError("An ad in `candidates` is blank.")
        return cls(query, user if user.strip() else None, ads)


def _within(text: str, name: str, most: int, stated: int | None = None) -> str:
    try:
        size = len(text.encode())
    except UnicodeEncodeError:
        raise UserError(f"{name} is not UTF-8.") from None
    if size > most:
        raise UserError(f"{name} is over {stated or most:,} bytes.")
    if "\0" in text:
        raise UserError(f"{name} holds a NUL character.")
    return text
