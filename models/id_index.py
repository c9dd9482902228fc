"""Which batch last held a fingerprint, for tens of millions of them, at 12 bytes each."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt

Prints = npt.NDArray[np.int64]

_LARGEST_RUN = 2_000_000  # bounds the pause for one merge, and how long expired entries stay


class _Run(NamedTuple):
    """Sorted fingerprints, each with its batch's distance from `first`."""

    first: int
    last: int
    prints: Prints
    batches: npt.NDArray[np.uint32]


class IdIndex:
    """A few sorted runs, oldest first. A new run merges into its elders while they are not much larger."""

    def __init__(self) -> None:
        self._runs: list[_Run] = []
        self._oldest = 0

    def add(self, batch: int, prints: Prints) -> None:
        """Batches come in rising order, each with its fingerprints sorted."""
        run = _Run(batch, batch, prints, np.zeros(len(prints), np.uint32))
        while self._runs and len(self._runs[-1].prints) <= min(2 * len(run.prints), _LARGEST_RUN - len(run.prints)):
            run = _merged(self._runs.pop(), run)
        if len(run.prints):
            self._runs.append(run)

    def expire(self, oldest: int) -> None:
        """Forgets the batches before this one."""
        self._oldest = oldest
        self._runs = [run for run in self._runs if run.last >= oldest]

    def find(self, prints: Prints) -> npt.NDArray[np.int64]:
        """The latest batch that held each fingerprint, or -1."""
        order = np.argsort(prints)  # sorted probes walk each run once
        probes, found = prints[order], np.full(len(prints), -1)
        for run in self._runs:
            at = np.searchsorted(run.prints, probes, side="right") - 1
            hit = run.prints[at] == probes
            found[order[hit]] = run.batches[at[hit]].astype(np.int64) + run.first
        found[found < self._oldest] = -1
        return found


def _merged(old: _Run, new: _Run) -> _Run:
    prints = np.concatenate([old.prints, new.prints])
    batches = np.concatenate([old.batches, new.batches + np.uint32(new.first - old.first)])
    order = np.argsort(prints, kind="stable")  # linear on two sorted runs, and keeps the later batch last
    return _Run(old.first, new.last, prints[order], batches[order])
