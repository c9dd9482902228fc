"""A history: one user's latest distinct (query, ad) clicks, oldest first. It is all that the counts know of a user."""

import numpy as np
from numba import njit

from models.ads.contexts import WORDS
from models.ads.rows import Floats, Ints, Kind, Records, Rows, Shelf, hashes, keys_for, load, store
from models.ads.tallies import UNDATED

ENTRY = np.dtype(
    [("ad", "i8"), ("query", "i8"), ("first", "u4"), ("at", "u4"), ("clicks", "f4"), ("words", "i4", WORDS)]
)
CAPACITY = 512

# The columns of what `add` returns.
SAME_AD, SAME_QUERY, AD_TODAY, QUERY_TODAY, SAME_WORD = range(5)

_DAY = 86_400


def history_keys(users: list[str | None]) -> Ints:
    return keys_for(hashes(users), Kind.HISTORY)


def add(shelf: Shelf, users: Ints, clicks: Records, half_life: float) -> Floats:
    """Adds clicks, given as entries, to the histories under `users`.

    Returns how often each user had clicked that ad before: at all and for that query, both again in about the last day,
    and for each of the query's words. A click without a user repeats nothing.
    """
    repeats = np.zeros((len(clicks), SAME_WORD + WORDS), np.float32)
    if len(named := np.flatnonzero(users)):
        keys, places, rows = load(shelf, users[named], ENTRY)
        order = named[np.argsort(places, kind="stable")]
        rows, repeats[order] = _add(rows, clicks[order], np.cumsum(np.bincount(places)), half_life)
        store(shelf, keys, rows)
    return repeats


@njit(cache=True)
def _add(rows: Rows, clicks: Records, ends: Ints, half_life: float) -> tuple[Rows, Floats]:
    entries = np.empty(len(rows.entries) + len(clicks), ENTRY)
    starts = np.zeros(len(ends) + 1, np.int64)
    repeats = np.zeros((len(clicks), SAME_WORD + WORDS), np.float32)
    for row in range(len(ends)):
        old, history = rows.entries[rows.starts[row] : rows.starts[row + 1]], entries[starts[row] :]
        size = len(old)
        history[:size] = old
        for number in range(ends[row - 1] if row else 0, ends[row]):
            click = clicks[number]
            same = _count_repeats(history[:size], click, repeats[number], half_life)
            if same >= 0:
                _merge(click, history[same], half_life)
                size = _remove(history, size, same)
            place = size
            while place and history[place - 1]["at"] > click["at"]:
                history[place] = history[place - 1]
                place -= 1
            history[place] = click
            size = size + 1 if size < CAPACITY else _remove(history, size + 1, 0)
        starts[row + 1] = starts[row] + size
    return Rows(entries, starts), repeats


@njit(cache=True)
def _left(then: int, now: int, half_life: float) -> float:
    return 1.0 if then == UNDATED or now <= then else float(2 ** ((float(then) - now) / half_life))


@njit(cache=True)
def _count_repeats(history: Records, click: np.void, repeats: Floats, half_life: float) -> int:
    """Returns the place of the entry for the same query and ad, or -1."""
    same = -1
    for place in range(len(history)):
        entry = history[place]
        if entry["ad"] != click["ad"]:
            continue
        clicks = entry["clicks"] * _left(entry["at"], click["at"], half_life)
        today = clicks / (1 + abs(float(click["at"]) - entry["first"]) / _DAY)
        repeats[SAME_AD] += clicks
        repeats[AD_TODAY] += today * (abs(float(click["at"]) - entry["at"]) < _DAY)
        if entry["query"] == click["query"]:
            same, repeats[SAME_QUERY], repeats[QUERY_TODAY] = place, clicks, today
        for word in range(WORDS):
            if click["words"][word] in entry["words"]:
                repeats[SAME_WORD + word] += clicks
    return same


@njit(cache=True)
def _merge(click: np.void, entry: np.void, half_life: float) -> None:
    at = max(click["at"], entry["at"])
    click["clicks"] *= _left(click["at"], at, half_life)
    click["clicks"] += entry["clicks"] * _left(entry["at"], at, half_life)
    click["at"] = at
    if entry["first"] != UNDATED:
        click["first"] = min(click["first"], entry["first"])


@njit(cache=True)
def _remove(history: Records, size: int, place: int) -> int:
    for later in range(place + 1, size):
        history[later - 1] = history[later]
    return size - 1
