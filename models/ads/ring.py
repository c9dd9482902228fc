"""The latest examples of an online model. Drawing from them evens out a stream that comes in lumps."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.ads.rows import Records


class Ring:
    def __init__(self, size: int) -> None:
        self._chances = np.zeros(size)
        self._columns: list[Records] = []
        self._added = self._unused = 0

    def add(self, columns: Sequence[Records], chances: NDArray[Any]) -> None:
        """An example is a row of each column. It is drawn in proportion to its chance."""
        size = len(self._chances)
        self._columns = self._columns or [np.zeros((size, *part.shape[1:]), part.dtype) for part in columns]
        places = (self._added + np.arange(len(chances))) % size
        for ring, part in zip([*self._columns, self._chances], [*columns, chances], strict=True):
            ring[places] = part
        self._added += len(places)
        self._unused += len(places)

    def draws(self, size: int, random: np.random.Generator) -> Iterator[list[Records]]:
        """Batches of `size`, twice as many examples as were added since the last ones."""
        batches, self._unused = divmod(self._unused, size // 2)
        if batches and (total := self._chances.sum()) > 0:
            for places in random.choice(len(self._chances), (batches, size), p=self._chances / total):
                yield [column[places] for column in self._columns]
