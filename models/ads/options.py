"""The settings of ad ranking. Light enough for the command line to import."""

from dataclasses import dataclass, field

from models.clstm.options import ClstmOptions
from models.errors import UserError

MOST_ADS = 500
"""The most ads in a ranking, and the most `candidates` in an ask."""


@dataclass(frozen=True)
class AdsOptions:
    """How ads are learnt, ranked and published."""

    top: int = 20
    """Ads in a published ranking."""
    partial_catalogue: bool = False
    """Let clicked ads that the catalogue does not list rank beside its active ads."""
    half_life_days: float = 90.0
    """The event time in which a click loses half its weight."""

    cache_mb: int = 128
    """The memory that each ranking process gives to counts; the rest stays in SQL."""
    max_rows: int = 20_000_000
    """Queries, words, word pairs and users with counts in SQL. Past it, those untouched for longest go."""
    user_ranking_hours: float = 24.0
    """How long a user's query stays on `user-rankings` after they last searched or clicked for it."""
    max_user_rankings: int = 200_000
    """Keys on `user-rankings`. Past it, the oldest go."""

    use_clstm: bool = True
    """Train the cLSTM and give it a voice in the blend."""
    fine_tune_seconds: float = 300.0
    """The time between fine-tunes of the cLSTM. Drift starts one early."""
    judging_clicks: int = 300
    """Later clicks on which a fine-tuned model is judged, and the fewest new clicks that start a fine-tune."""
    models_kept: int = 5
    """Versions of the cLSTM that stay for `adtide models` to roll back to."""
    clstm: ClstmOptions = field(default_factory=ClstmOptions)

    seed: int = 0
    """Fixes sampling and the blend's first weights."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name != "seed" and type(value) in (int, float) and not value > 0:
                raise UserError(f"The setting ads.{name} must be above 0, not {value}.")
        if self.top > MOST_ADS:
            raise UserError(f"The setting ads.top must be at most {MOST_ADS}, not {self.top}.")

    @property
    def half_life(self) -> float:
        """In seconds."""
        return self.half_life_days * 86_400
