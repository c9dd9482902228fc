"""The small learnt values beside the counts. They are one row, stored with the counts that they belong to."""

from typing import NamedTuple

import numpy as np
import safetensors.numpy

from models.ads.blend import Blend
from models.ads.positions import FIRST_LOOKS
from models.ads.rates import FIRST_WEIGHTS
from models.ads.rows import Floats, Kind
from models.ads.tallies import UNDATED

KEY = int(Kind.WEIGHTS)

SHOWINGS_LAPSE = 3_600
"""A click is taken to belong to a reported showing if it is within so many seconds of one."""


class Weights(NamedTuple):
    blend: Blend
    rates: Floats
    looks: Floats
    steps: int = 0
    """That the blend has taken."""
    now: int = UNDATED
    """The time of the latest click."""
    live_at: int = UNDATED
    """The time of the latest click that was not backfill."""
    shown_at: int = -1
    """The time of the latest showing that was counted; negative while there has been none."""
    shown_from: int = 2**62
    """The time of the earliest."""
    unrated_at: int = UNDATED
    """The time of the latest click that was counted without its showing."""

    @property
    def rated(self) -> bool:
        """Showings are being reported, so click rates are known."""
        return self.shown_from <= self.now <= self.shown_at + SHOWINGS_LAPSE

    @classmethod
    def from_row(cls, row: bytes, seed: int) -> "Weights":
        """Untrained, if the row is empty."""
        if not row:
            return cls(Blend.untrained(seed), np.array(list(FIRST_WEIGHTS.values()), np.float32), FIRST_LOOKS)
        arrays = safetensors.numpy.load(row)
        blend = Blend(*(arrays[name] for name in Blend._fields))
        return cls(blend, arrays["rates"], arrays["looks"], *arrays["numbers"].tolist())

    def to_row(self) -> bytes:
        numbers = np.array(
            [self.steps, self.now, self.live_at, self.shown_at, self.shown_from, self.unrated_at], np.int64
        )
        return safetensors.numpy.save(
            self.blend._asdict() | {"rates": self.rates, "looks": self.looks, "numbers": numbers}
        )
