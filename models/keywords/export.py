"""Keyword lists as CSV that Google Ads Editor imports."""

import csv
import io
import re
from collections.abc import Iterable
from typing import NamedTuple

from models.answers import KeywordList
from models.keywords.options import Match

_HEADER = ("Campaign", "Ad Group", "Keyword", "Criterion Type", "Status")
_KEYWORD_CHARACTERS, _KEYWORD_WORDS, _NAME_CHARACTERS = 80, 10, 120
# Symbols that Google refuses or reads as a match type, and signs before a word, which would make it a negative.
_NOT_KEYWORD = re.compile(r"[,!@%^*()={};~`<>?\\|\[\]\"\x00-\x1f\x7f-\x9f]")
_SIGNS = re.compile(r"(?<![^ ])[-+]+")


class Export(NamedTuple):
    csv: bytes
    """UTF-8 with a byte order mark, without which Excel garbles it."""
    too_long: int
    """Keywords left out for being over Google's 80 characters or 10 words."""


def ads_editor_csv(lists: Iterable[KeywordList], campaign: str = "adtide", match: Match = Match.PHRASE) -> Export:
    """An ad group for each seed and topic. Keywords arrive paused, so that importing them spends nothing."""
    rows: dict[str, tuple[str, ...]] = {}
    too_long = 0
    for answer in lists:
        groups: dict[int | None, str] = {}
        for item in answer.keywords:
            words = _SIGNS.sub("", _NOT_KEYWORD.sub(" ", item.keyword)).split()
            text = " ".join(words)
            if len(text) > _KEYWORD_CHARACTERS or len(words) > _KEYWORD_WORDS:
                too_long += 1
            elif text and text not in rows:
                about = "" if item.topic is None else f" - {item.via[:40]} (topic {item.topic})"
                group = groups.setdefault(item.topic, answer.seed[:60] + about)
                rows[text] = _as_text(campaign), _as_text(group), text, match.title(), "Paused"
    out = io.StringIO()
    csv.writer(out).writerows([_HEADER, *sorted(rows.values(), key=lambda row: row[1])])
    return Export(out.getvalue().encode("utf-8-sig"), too_long)


def _as_text(name: str) -> str:
    """A name that no spreadsheet takes for a formula."""
    name = " ".join(name.split())[:_NAME_CHARACTERS]
    return f"'{name}" if name.startswith(("=", "+", "-", "@")) else name
