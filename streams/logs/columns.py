"""What a table's columns mean: their usual names, and `--columns`."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from models.errors import UserError

HEADER_LINES = 40
"""How far down a header is looked for."""

# Best first, so that a search terms report's `Search term` beats its `Keyword`. Case and punctuation do not count.
USUAL_NAMES = {
    "query": "search term, search terms, customer search term, search query, query, user query, top queries, queries, "
    "query text, search text, search phrase, search string, search keyword, query string, suchbegriff, suchanfrage, "
    "terme de recherche, termino de busqueda, keyword, keywords, keyword text, term, phrase, search, q",
    "user": "user, user id, anon id, uid, client id, "
    "visitor id, visitor, user pseudo id, customer id, cookie id, username",
    "ts": "ts, timestamp, query time, event time, event timestamp, datetime, search time, click time, created at, time",
    "date": "date, day, event date, search date, datum, week, month",
    "ad": "ad, ad id, clicked ad, clicked ad id, click url, clicked url, "
    "creative id, object id, product id, item id, sku",
    "campaign": "campaign, campaign name, campaign id, kampagne, campagne, campana",
    "ad_group": "ad group, ad group name, ad group id, anzeigengruppe, groupe d'annonces, grupo de anuncios",
    "position": "position, item rank, click position, ad position, rank, slot",
    "shown": "shown, shown ads, ads shown",
    "searches": "searches, impressions, impr, impression, avg monthly searches, search volume, volume, "
    "monthly searches, search count, total searches, total unique searches, query volume, query count, "
    "number of searches, num searches, n searches, impressionen",
    "clicks": "clicks, click, clicked, is click, is clicked, click count, klicks, clics",
    "count": "count, frequency, freq, event count, hits, occurrences, cnt",
    "kind": "event, event type, event name, action, type, kind",
    "match_type": "match type, search terms match type, search term match type",
    "bid_on": "added/excluded, in account",
    "competition": "competition (indexed value), competition",
    "trend": "three month change",
}

# What the `kind` column of a mixed log holds. Rows of any other kind are passed over.
SEARCH_KIND = "(?i)search|query"
CLICK_KIND = "(?i)click"
ANY_KIND = "(?i)search|query|click|impression|(\\b|_|page)view"

WHOLE_LINE = {"query": "the whole line"}


def key(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKD", name).casefold())


_KEYS = {role: [key(name) for name in names.split(",")] for role, names in USUAL_NAMES.items()}
_ALIASES = {"time": "ts", "timestamp": "ts", "volume": "searches", "impressions": "searches"}
_UNUSED = ("", "-", "_")


def parse(option: str | None) -> dict[str, str]:
    """`--columns` as our names, each with a column's name or number; an empty one says that there is no such column."""
    if option == "query":
        return WHOLE_LINE
    chosen = {}
    for number, item in enumerate(option.split(",") if option else (), 1):
        role, named, column = (part.strip() for part in item.partition("="))
        if role not in _UNUSED:
            chosen[_ALIASES.get(role.lower(), role.lower())] = column if named else str(number)
    return chosen


def check_roles(chosen: Iterable[str], known: Iterable[str]) -> None:
    if unknown := sorted(set(chosen) - set(known)):
        raise UserError(
            f"--columns knows no {unknown[0]!r}. Write, say, query=Phrase, with any of: {', '.join(known)}."
        )


def roles(header: Sequence[str], chosen: dict[str, str]) -> dict[str, int]:
    """The column of each role that the header has, counted from 0. What the user chose comes before usual names."""
    keys = [key(name) for name in header]
    found = {}
    for role, column in chosen.items():
        if column.isdecimal() and int(column):
            found[role] = int(column) - 1
        elif column and key(column) in keys:
            found[role] = keys.index(key(column))
    for role, usual in _KEYS.items():
        places = (keys.index(name) for name in usual if name in keys)
        place = next((place for place in places if place not in found.values()), None)
        if place is not None and role not in chosen:
            found[role] = place
    return found
