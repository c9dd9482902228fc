"""Recognising a file's layout from its first lines."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from itertools import zip_longest
from typing import NamedTuple

from models.errors import UserError
from streams.logs import columns
from streams.logs.columns import HEADER_LINES
from streams.logs.rows import Dialect, Quoting

# Blank lines, rows of bare separators, code fences, and the line that tells Excel the separator.
EMPTY = r'^(?:[\s,;|"]*|\s*```\w*\s*|"?sep=.?"?)$'

_SEPARATORS = "\t,;|"
_UNIT = "\x1e"  # a separator that no query holds
_NUMBER = re.compile(r"[-+<]? ?\d[\d.,' \xa0\u202f]*(?:e\+?\d+|[km])?", re.IGNORECASE)
_AOL_ROW = re.compile(r"\d+\t[^\t]*\t\d{4}-\d\d-\d\d[ T][\d:]+(\t\d*(\t[^\t]*)?)?\s*")
_AOL = {"user": 0, "query": 1, "ts": 2, "position": 3, "ad": 4}
_KDD_NAMES = ["click", "impression", "displayurl", "adid", "advertiserid", "depth", "position"]
_KDD_NAMES += ["queryid", "keywordid", "titleid", "descriptionid", "userid"]
_KDD = {"clicks": 0, "searches": 1, "ad": 3, "position": 6, "query": 7, "user": 11}

# These would pass for lists of queries.
_NOT_READ = {
    r'\s*(\[\s*\{|\{ *\n\s*")': "it is JSON, but not JSON Lines. Convert an array with: jq -c '.[]' FILE",
    r"(?i)\s*<(\?xml|!doctype|html|table)": "it is XML or a web page. Export the report as CSV or xlsx.",
    r"( +\d+ .*\n)+ +\d+ .*$": r"it looks like the output of uniq -c. Convert it: sed -E 's/^ *([0-9]+) (.*)/\2\t\1/'",
}


class Format(StrEnum):
    JSON_LINES = "json-lines"
    UBI = "ubi"
    AOL = "aol"
    KDD = "kdd-cup-2012"
    GOOGLE_ADS = "google-ads-search-terms"
    KEYWORD_PLANNER = "keyword-planner"
    SEARCH_CONSOLE = "search-console"
    QUERY_VOLUME = "query-volume"
    PLAIN = "plain-queries"
    TABLE = "table"


_TELLING_NAMES = {
    Format.AOL: {"anonid", "query", "querytime"},
    Format.KEYWORD_PLANNER: {"avgmonthlysearches"},
    Format.SEARCH_CONSOLE: {"topqueries"},
    Format.GOOGLE_ADS: {"searchterm", "impr"},
}


@dataclass(frozen=True)
class Layout:
    format: Format
    dialect: Dialect | None = None
    """None for JSON."""
    roles: dict[str, int] = field(default_factory=dict)
    """Our names, each with its column, counted from 0."""
    header: tuple[str, ...] = ()
    header_line: int = 0
    header_text: str = ""
    other_fields: tuple[str, ...] = ()
    """Those of the first lines of JSON that are not read."""

    def understood(self) -> dict[str, str]:
        return {role: self.header[at] if self.header else f"column {at + 1}" for role, at in self.roles.items()}

    def ignored(self) -> list[str]:
        unread = (name for at, name in enumerate(self.header) if name and at not in self.roles.values())
        return [*unread, *self.other_fields]


class Line(NamedTuple):
    number: int
    text: str


def recognise(head: list[Line], chosen: dict[str, str]) -> Layout:
    """The layout of a file that starts with these lines, none of them empty. `chosen` is what `--columns` says."""
    start = "\n".join(line.text for line in head[:HEADER_LINES])
    for shape, message in _NOT_READ.items():
        if re.match(shape, start):
            raise UserError(message)
    objects = [line.text.lstrip().startswith("{") for line in head]
    if _most(objects) or re.match(r'(.*\n)?\s*\{\s*"', start):  # the first line may have been cut
        ubi = any('"action_name"' in line.text or '"user_query"' in line.text for line in head)
        if ubi and not chosen:
            return Layout(Format.UBI)
        from streams.logs.json_lines import other_fields

        return Layout(Format.JSON_LINES, other_fields=other_fields([line.text for line in head], chosen))

    if chosen == columns.WHOLE_LINE:
        return _plain(head)
    columns.check_roles(chosen, columns.USUAL_NAMES)
    headed = max(_headers(head, chosen), key=lambda layout: len(layout.roles), default=None)
    layout = headed or _headerless(head, chosen)
    assert layout.dialect is not None
    for role, column in chosen.items():
        if column and layout.roles.get(role, layout.dialect.width) >= layout.dialect.width:
            raise UserError(f"there is no column {column!r} for `{role}`. {_seen(head, layout.header_text)}")
    if "query" not in layout.roles:
        fix = "--columns query=NAME_OR_NUMBER, or --columns query if each whole line is one"
        raise UserError(f"no column is named like a query. {_seen(head)} Pass {fix}.")
    return _without_idle_columns(layout, head)


def _headers(head: list[Line], chosen: dict[str, str]) -> Iterator[Layout]:
    """Each reading of a line near the top as a header."""
    for at, line in enumerate(head[:HEADER_LINES]):
        for separator in _SEPARATORS:
            names = _cells(line.text, separator)
            keys = [columns.key(name) for name in names]
            if keys == _KDD_NAMES:
                form, roles = Format.KDD, _KDD
            elif _is_header(head, at, separator, chosen):
                roles = columns.roles(names, chosen)
                form = _format(set(keys), set(roles))
            else:
                continue
            dialect = Dialect(separator, _quoting(form, separator, line.text, len(names)), len(names))
            yield Layout(form, dialect, roles, tuple(names), line.number, line.text)


def _is_header(head: list[Line], at: int, separator: str, chosen: dict[str, str]) -> bool:
    """Two usual names make a header. One alone may be a search for `keyword`, so the lines around it must agree."""
    names = _cells(head[at].text, separator)
    named = columns.roles(names, {role: column for role, column in chosen.items() if not column.isdecimal()})
    query = columns.roles(names, chosen).get("query") if named else None
    if query is None or len(named) > 1:
        return query is not None
    if named.get("query") != query or any(map(_NUMBER.fullmatch, names)):
        return False
    wide = [len(_cells(line.text, separator)) > 1 for line in head[at + 1 : at + 1 + HEADER_LINES]]
    if len(names) == 1:
        below_a_title = at == 1 and head[0].number == 1 and head[1].number > 2
        return separator == "\t" and (at == 0 or below_a_title) and not _most(wide)
    starts_a_table = at == 0 or len(_cells(head[at - 1].text, separator)) < len(names)
    return (starts_a_table or "query" in chosen) and (not wide or _most(wide))


def _format(keys: set[str], roles: set[str]) -> Format:
    plain = Format.QUERY_VOLUME if roles in ({"query", "searches"}, {"query", "count"}) else Format.TABLE
    return next((form for form, telling in _TELLING_NAMES.items() if telling <= keys), plain)


def _quoting(form: Format, separator: str, first_line: str, width: int) -> Quoting:
    if separator != "\t" or (first_line.startswith('"') and first_line.endswith('"')) or width == 1:
        return Quoting.ANYWHERE
    return Quoting.NONE if form is Format.AOL else Quoting.WHERE_NEEDED


def _headerless(head: list[Line], chosen: dict[str, str]) -> Layout:
    if not chosen and _most([bool(_AOL_ROW.fullmatch(line.text)) for line in head]):
        return Layout(Format.AOL, Dialect("\t", Quoting.NONE, len(_AOL)), _AOL)
    for separator in _SEPARATORS:
        rows = [_cells(line.text, separator) for line in head]
        if not _most([len(row) > 1 for row in rows]):
            continue
        filled = [cells for column in zip_longest(*rows) if (cells := list(filter(None, column)))]
        numeric = [
            _most([bool(_NUMBER.fullmatch(cell)) for cell in cells]) for cells in filled if len(cells) * 10 > len(rows)
        ]
        if chosen:
            form, roles, width = Format.TABLE, columns.roles((), chosen), max(map(len, rows))
        elif numeric == [True] * len(_KDD_NAMES):
            form, roles, width = Format.KDD, _KDD, len(_KDD_NAMES)
        elif numeric[1:] == [True]:
            form, roles, width = Format.QUERY_VOLUME, {"query": 0, "searches": 1}, 2
        elif len(numeric) > 1 and (separator == "\t" or any(numeric) or len(set(map(len, rows))) == 1 < len(rows)):
            form, roles, width = Format.TABLE, {}, len(numeric)
        else:
            continue
        return Layout(form, Dialect(separator, _quoting(form, separator, head[0].text, width), width), roles)
    return _plain(head)


def _plain(head: list[Line]) -> Layout:
    all_quoted = all(re.fullmatch(r'".*"', line.text) for line in head)
    return Layout(Format.PLAIN, Dialect(_UNIT, Quoting.ANYWHERE if all_quoted else Quoting.NONE, 1), {"query": 0})


def _without_idle_columns(layout: Layout, head: list[Line]) -> Layout:
    """Leaves out columns that only look like ours: a log's `campaign` is no ad, and its `type` may be a device's."""
    assert layout.dialect is not None
    idle = set()
    if "ad" in layout.roles or "clicks" not in layout.roles:
        idle |= {"campaign", "ad_group"}
    if not (layout.roles.keys() - idle) & {"ad", "campaign", "ad_group"}:
        idle |= {"position", "clicks"}
    if (at := layout.roles.get("kind")) is not None:
        rows = (_cells(line.text, layout.dialect.separator) for line in head if line.number > layout.header_line)
        is_report = bool(layout.roles.keys() & {"searches", "clicks"})  # its columns say what each row counts
        if is_report or not any(re.search(columns.ANY_KIND, cell) for row in rows for cell in row[at : at + 1]):
            idle.add("kind")
    return replace(layout, roles={role: at for role, at in layout.roles.items() if role not in idle})


def _cells(text: str, separator: str) -> list[str]:
    return [cell.strip() for cell in next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True))]


def _most(votes: list[bool]) -> bool:
    return 2 * sum(votes) > len(votes)


def _seen(head: list[Line], header: str = "") -> str:
    """The header, or else the line most like one."""
    widest = max(head[:HEADER_LINES], key=lambda line: max(map(line.text.count, _SEPARATORS)), default=None)
    return f"The table starts with {(header or widest.text)[:200]!r}." if widest else "The file is empty."
