"""Rows of counts as they are stored (bytes under a 64-bit key) and as the kernels read them."""

from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Records = NDArray[Any]

KIND_MASK = 15


class Kind(IntEnum):
    """What a row holds. It is the low four bits of the stored key, so the numbers never change."""

    QUERY = 1
    WORD = 2
    PAIR = 3
    POPULAR = 4
    HISTORY = 5
    AD = 6
    AD_WORD = 7
    AD_KEYWORD = 8
    AD_TERMS = 9
    WEIGHTS = 10


class Shelf(Protocol):
    """Where rows are kept."""

    def fetch(self, keys: Sequence[int]) -> list[bytes]:
        """The row under each key; empty where there is none."""

    def put(self, rows: Mapping[int, bytes]) -> None:
        """Replaces these rows; an empty one is deleted."""


class Rows(NamedTuple):
    """Rows laid end to end: row `i` is `entries[starts[i]:starts[i + 1]]`."""

    entries: Records
    starts: Ints


def hash_of(text: str | None) -> int:
    """Odd, so that a product of hashes is one too. Zero stands for no text."""
    return (xxh3_64_intdigest(text.encode()) >> 1) | 1 if text else 0


def hashes(texts: Iterable[str | None]) -> Ints:
    return np.fromiter(map(hash_of, texts), np.int64)


def keys_for(hashed: Ints, kind: Kind | Ints) -> Ints:
    """The keys of the rows of a kind about these things. Zero stays zero, and names no row."""
    return np.where(hashed != 0, hashed << 3 & ~KIND_MASK | kind, 0)


def ad_keys(ads: Iterable[str | None]) -> Ints:
    return keys_for(hashes(ads), Kind.AD)


def load(shelf: Shelf, keys: Ints, entry: np.dtype[Any]) -> tuple[Ints, Ints, Rows]:
    """The distinct keys, where each of `keys` is among them, and their rows."""
    distinct, places = np.unique(keys, return_inverse=True)
    found = shelf.fetch(distinct.tolist())
    starts = np.zeros(len(found) + 1, np.int64)
    np.cumsum(np.fromiter(map(len, found), np.int64, len(found)), out=starts[1:])
    return distinct, places, Rows(np.frombuffer(b"".join(found), entry), starts // entry.itemsize)


def store(shelf: Shelf, keys: Ints, rows: Rows) -> None:
    data = rows.entries[: rows.starts[-1]].tobytes()
    bounds = (rows.starts * rows.entries.itemsize).tolist()
    shelf.put({key: data[bounds[row] : bounds[row + 1]] for row, key in enumerate(keys.tolist())})
