"""A limit on a rate, of which a little can be saved up."""

from time import monotonic


class Allowance:
    def __init__(self, rate: float, most: float) -> None:
        """It grows by `rate` a second up to `most`, and starts there."""
        self._rate, self._most = rate, most
        self._left, self._counted = most, monotonic()

    def left(self) -> int:
        last, self._counted = self._counted, monotonic()
        self._left = min(self._left + (self._counted - last) * self._rate, self._most)
        return max(int(self._left), 0)

    def spend(self, amount: int) -> None:
        self._left -= amount
