"""A profile: an ad's decayed totals over all queries, followed by its id."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from models.ads.rows import Floats, Ints, Records, Shelf
from models.ads.tallies import UNDATED

# The columns of `counts`. Users and pairs (of a user and a query) are votes, so a user's repeats are damped.
USERS, PAIRS, CLICKS, HITS, SEEN = range(5)
COUNTS = 5

_TOTALS = np.dtype([("at", "i8"), ("counts", "f4", COUNTS)])
_SIZE = _TOTALS.itemsize


class Profiles(NamedTuple):
    """Of distinct ads. One that was never counted has zeros, and an empty id."""

    totals: Records
    rows: list[bytes]

    @classmethod
    def load(cls, shelf: Shelf, ads: Ints) -> "Profiles":
        rows = shelf.fetch(ads.tolist())
        blank = bytes(_SIZE)
        return cls(np.frombuffer(b"".join([row[:_SIZE] or blank for row in rows]), _TOTALS), rows)

    def name(self, place: int) -> str:
        return self.rows[place][_SIZE:].decode()

    def counts_at(self, now: int | Ints, half_life: float) -> Floats:
        at = self.totals["at"]
        left = np.exp2(np.where(at == UNDATED, 0, np.minimum(at - now, 0)) / half_life)
        counts: Floats = self.totals["counts"] * left[:, None].astype(np.float32)
        return counts


def add(shelf: Shelf, ads: Ints, names: Mapping[int, str], at: Ints, counts: Floats, half_life: float) -> None:
    """Adds a row of `counts` to the profile of each ad, which is made if need be."""
    keys, places = np.unique(ads, return_inverse=True)
    old = Profiles.load(shelf, keys)
    new = old.totals.copy()
    np.maximum.at(new["at"], places, at)
    new["counts"] = old.counts_at(new["at"], half_life)
    weights = np.exp2((at - new["at"][places]) / half_life)
    for column in range(COUNTS):
        new["counts"][:, column] += np.bincount(places, counts[:, column] * weights, len(keys))
    data = new.tobytes()
    shelf.put({key: data[i * _SIZE : (i + 1) * _SIZE] + names[key].encode() for i, key in enumerate(keys.tolist())})
