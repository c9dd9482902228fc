"""Names (of words, users or ads) and their rows in a table: growing, and bounded."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.int64]
Floats = NDArray[np.float32]

UNKNOWN = 0
"""The row that stands for every name without one of its own."""


class Vocabulary:
    """An unchanging list of names, each with the recent clicks that earned it a row."""

    def __init__(self, names: Sequence[str] = (), clicks: Iterable[float] = ()) -> None:
        self.names = ["", *names]
        """The name at each row; the unknown row's is empty."""
        self.clicks = np.array([0.0, *clicks], dtype=np.float32)
        self._rows = {name: row for row, name in enumerate(names, start=1)}

    def __len__(self) -> int:
        return len(self.names)

    def __contains__(self, name: str) -> bool:
        return name in self._rows

    def rows(self, names: Iterable[str | None]) -> Rows:
        """Each name's row, or `UNKNOWN`."""
        row = self._rows.get
        return np.array([row(name or "", UNKNOWN) for name in names], dtype=np.int64)

    def grown(self, clicks: Mapping[str, float], limit: int) -> "Vocabulary":
        """The `limit` busiest of the old names and the new ones.

        Old clicks fade by a tenth at each growth, so a name that fell silent makes way in the end.
        """
        totals = dict(zip(self.names[1:], (0.9 * self.clicks[1:]).tolist(), strict=True))
        for name, count in clicks.items():
            totals[name] = totals.get(name, 0.0) + count
        busiest = sorted(totals, key=totals.__getitem__, reverse=True)[:limit]
        return Vocabulary(busiest, (totals[name] for name in busiest))

    def without(self, name: str) -> "Vocabulary":
        """The same names, less one."""
        kept = [row for other, row in self._rows.items() if other != name]
        return Vocabulary([self.names[row] for row in kept], self.clicks[kept])
