"""What `adtide lag` prints."""

from collections.abc import Iterable
from enum import StrEnum

import msgspec

STALL_SECONDS = 15.0
"""How long input may wait with no progress before ingest is `stalled`."""


class State(StrEnum):
    """From best to worst."""

    OFF = "off"
    """Of a learner only: the deployment does not run its role."""
    OK = "ok"
    LAGGING = "lagging"
    STALLED = "stalled"
    STOPPED = "stopped"


def worst(states: Iterable[State]) -> State:
    return max(states, key=list(State).index, default=State.OK)


class Stage(msgspec.Struct, kw_only=True):
    """`seconds` is how long the oldest of `lag` has waited. Rates are per second, and null without a history."""

    state: State
    lag: int
    seconds: float
    rate_in: float | None
    rate_out: float | None
    catch_up_seconds: float | None
    """Null unless the lag is shrinking or gone."""


class PartitionLag(Stage, kw_only=True):
    topic: str
    partition: int
    end: int
    offset: int
    """The first offset that is not in the graph."""
    lost: int


class LearnerLag(Stage, kw_only=True):
    """`lag` counts the graph's events that it has not learnt."""

    name: str
    holder: str | None
    answers_waiting: int
    answers_seconds: float
    refreshes_waiting: int
    """Answers that only a new model has made due. They go out at a capped rate, and do not count as lag."""
    model_age_seconds: float | None


class WorkerSeen(msgspec.Struct):
    name: str
    roles: list[str]
    alive: bool
    silent_seconds: float
    memory_bytes: int


class Lag(Stage, kw_only=True):
    """The figures are those of all partitions together, and `state` is the worst of every stage."""

    reasons: list[str]
    """Why the state is not `ok`."""
    warnings: list[str]
    lost: int
    partitions: list[PartitionLag]
    learners: list[LearnerLag]
    workers: list[WorkerSeen]
