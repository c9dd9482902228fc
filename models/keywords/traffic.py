"""A query's counts, and the competition and trend that follow from them."""

from math import exp, expm1
from typing import NamedTuple

from models.graph import DECAY_SECONDS

CROWDED_ADS = 36
"""Ads past this many add nothing to a query's competition."""

_EVEN_ADS = 4
_LEAST_SPAN = 86_400
_TREND_PRIOR = 2.0


class Period(NamedTuple):
    """The first and the last event time in the graph."""

    start: float
    end: float


class Traffic(NamedTuple):
    """A query as the graph has it."""

    query: str
    searches: int
    clicks: int
    ads: int
    """The distinct ads clicked for it, up to `CROWDED_ADS`."""
    users: int
    """Its distinct users, up to three; 0 where they are unknown."""
    fast: float | None
    slow: float | None
    bid_on: bool | None
    vendor_competition: float | None
    vendor_trend: float | None

    @property
    def volume(self) -> int:
        return self.searches or self.clicks

    @property
    def competition(self) -> float | None:
        """The vendor's figure, or else from the ads that win its clicks: 0.2 for one, 0.5 for four."""
        if self.vendor_competition is not None:
            return self.vendor_competition
        return round(self.ads / (self.ads + _EVEN_ADS), 3) if self.ads else None

    def trend(self, period: Period | None) -> float | None:
        """The vendor's figure, or else its searches of the last days over what the last month's rate would give."""
        if self.vendor_trend is not None:
            return self.vendor_trend
        if self.fast is None or self.slow is None or period is None or period.end - period.start < _LEAST_SPAN:
            return None
        fast, slow = DECAY_SECONDS["fast"], DECAY_SECONDS["slow"]
        # A young graph has seen only part of each decay's window.
        seen = [-tau * expm1((period.start - period.end) / tau) for tau in (fast, slow)]
        recent, usual = exp(self.fast - period.end / fast), exp(self.slow - period.end / slow) * seen[0] / seen[1]
        return round((recent + _TREND_PRIOR) / (usual + _TREND_PRIOR), 2)
