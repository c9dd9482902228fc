"""A tally: the decayed counts of the best ads in one context.

Its first entry holds the totals, and in place of an ad the time of its latest event. Every count is as of that time,
so decay is a commutative sum that cannot overflow, and an old event arrives with the little weight that it has left.
"""

import numpy as np
from numba import njit

from models.ads.rows import Ints, Records, Rows, Shelf, load, store

ENTRY = np.dtype(
    [
        ("ad", "i8"),
        ("votes", "f4"),  # clicks, with each user's repeats damped
        ("recent", "f4"),  # the same, fading with each later vote, however slow or busy the context is
        ("focus", "f4"),  # the same, counting short queries most
        ("hits", "f4"),  # clicks while showings are reported
        ("seen", "f4"),  # showings, each weighed by the chance that its position is looked at
    ]
)
UPDATE = np.dtype([("key", "i8"), ("at", "i8"), *ENTRY.descr])
"""What to add to an ad's entry in the tally under `key`. Negative votes remove the entry."""

CAPACITY = 48
UNDATED = 0
"""The time of events while no event has had one."""

_RECENT_FADE = 0.8
_RECENT_SECONDS = 3600.0
_LONGEST_RUN = 10.0
# Click rates rest on a context's last hundred or so hits, so that they follow demand.
_RATE_FADE = 0.99


def add(shelf: Shelf, updates: Records, half_life: float) -> None:
    """Applies the updates in order, but for those with no key."""
    updates = updates[updates["key"] != 0]
    if len(updates):
        keys, places, rows = load(shelf, updates["key"], ENTRY)
        ends = np.cumsum(np.bincount(places))
        store(shelf, keys, _add(rows, updates[np.argsort(places, kind="stable")], ends, half_life))


@njit(cache=True)
def _add(rows: Rows, updates: Records, ends: Ints, half_life: float) -> Rows:
    entries = np.empty(len(rows.entries) + len(updates) + len(ends), ENTRY)
    starts = np.zeros(len(ends) + 1, np.int64)
    for row in range(len(ends)):
        old, tally = rows.entries[rows.starts[row] : rows.starts[row + 1]], entries[starts[row] :]
        _clear(tally[0], UNDATED)
        tally[: len(old)] = old
        size = max(len(old), 1)
        own = updates[ends[row - 1] if row else 0 : ends[row]]
        latest = max(tally[0]["ad"], own["at"].max())
        left = 1.0 if tally[0]["ad"] == UNDATED else 2 ** ((tally[0]["ad"] - latest) / half_life)
        # Hits that come without showings answer earlier ones, which must not fade before them.
        _age(tally[:size], left, max(_RATE_FADE ** own["hits"].sum(), 0.5) if own["seen"].any() else 1.0)
        tally[0]["ad"] = latest
        newest = old[0]["ad"] if len(old) else UNDATED
        for update in own:
            newest = max(newest, update["at"])
            weight = 2 ** ((update["at"] - latest) / half_life)
            size = _apply(tally, size, update, weight, np.exp((update["at"] - newest) / _RECENT_SECONDS))
        starts[row + 1] = starts[row] + (size if size > 1 else 0)
    return Rows(entries, starts)


@njit(cache=True)
def _age(tally: Records, left: float, rate_left: float) -> None:
    for entry in tally:
        entry["votes"] *= left
        entry["focus"] *= left
        entry["recent"] *= left
        entry["hits"] *= left * rate_left
        entry["seen"] *= left * rate_left


@njit(cache=True)
def _apply(tally: Records, size: int, update: np.void, weight: float, freshness: float) -> int:
    """Returns the tally's new size."""
    place = 1
    while place < size and tally[place]["ad"] != update["ad"]:
        place += 1
    if update["votes"] < 0:
        if place == size:
            return size
        tally[0]["votes"] = max(tally[0]["votes"] - tally[place]["votes"], 0)
        tally[place] = tally[size - 1]
        return size - 1

    push = min(update["recent"] * freshness, _LONGEST_RUN)
    if push > 0:
        fade = _RECENT_FADE**push
        for entry in tally[:size]:
            entry["recent"] *= fade
    _count(tally[0], update, weight, push)
    if place == size:
        if size > CAPACITY:
            place = _weakest(tally[:size])
            # A fresh click always gets in. An old one, or a showing, displaces nothing stronger than itself.
            if push < 1e-6 and _strength(tally[place]) > update["votes"] * weight:
                return size
        _clear(tally[place], update["ad"])
    _count(tally[place], update, weight, push)
    return max(size, place + 1)


@njit(cache=True)
def _clear(entry: np.void, ad: int) -> None:
    entry["ad"] = ad
    entry["votes"] = entry["recent"] = entry["focus"] = entry["hits"] = entry["seen"] = 0


@njit(cache=True)
def _count(entry: np.void, update: np.void, weight: float, push: float) -> None:
    entry["votes"] += update["votes"] * weight
    entry["recent"] += push
    entry["focus"] += update["focus"] * weight
    entry["hits"] += update["hits"] * weight
    entry["seen"] += update["seen"] * weight


@njit(cache=True)
def _strength(entry: np.void) -> float:
    return float(entry["votes"] + entry["recent"])


@njit(cache=True)
def _weakest(tally: Records) -> int:
    weakest = 1
    for place in range(2, len(tally)):
        if _strength(tally[place]) < _strength(tally[weakest]):
            weakest = place
    return weakest
