"""What can be chosen about an evaluation of ad rankings."""

from dataclasses import dataclass
from enum import StrEnum

from models.errors import UserError

TOP = 20
"""Ads in each ranking. A clicked ad further down counts as missed."""

CUTOFFS = (1, 3, 5, 10, 15, 20)


class Method(StrEnum):
    CF_QUERY = "cf-query"
    CF_USER = "cf-user"
    HOSVD = "hosvd"
    LOCAL = "local-lstm"
    GLOBAL = "global-lstm"
    CLSTM = "clstm"
    COUNTS = "counts"
    BLEND_WITHOUT_CLSTM = "blend-without-clstm"
    BLEND = "blend"


class Split(StrEnum):
    TIME = "time"
    RANDOM = "random"


@dataclass(frozen=True)
class EvaluationOptions:
    methods: tuple[Method, ...] = tuple(Method)
    split: Split = Split.TIME
    test_share: float = 0.1
    live_steps: int = 0
    """If not 0, also rank the test clicks in this many parts, and learn each part once it is ranked."""
    paper: bool = False
    """Give the three LSTMs the paper's sizes and stopping rule."""
    min_clicks: int = 0
    """If not 0, keep only clicks, and only those whose user, query and ad each have this many."""
    max_events: int = 2_000_000
    """Of a longer log, only the latest events are used."""
    seed: int = 0

    def __post_init__(self) -> None:
        if self.live_steps and self.split is not Split.TIME:
            raise UserError("--live follows the log through time, so it needs --split time.")
