"""The settings of ad ranking."""

from dataclasses import dataclass


@dataclass(frozen=True)
class AdsOptions:
    """How ads are learnt, ranked and published."""

    top: int = 20
    """Ads in a published ranking."""

    partial_catalogue: bool = False
    """Let clicked ads that the catalogue does not list rank beside its active ads."""

    half_life_days: float = 60.0
    """Event time in which a click loses half its weight."""

    cache_mb: int = 256
    """Memory that each ranking process gives to counts; the rest stays in SQL."""

    fine_tune_seconds: float = 300.0
    """Time between fine-tunes of the cLSTM. Drift starts one early."""

    seed: int = 0
    """Fixes sampling and the first weights."""
