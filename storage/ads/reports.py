"""What the ads learner and the trainer tell of themselves. Light enough for `status` and the dashboard."""

import msgspec

from storage import state
from storage.ads import versions
from storage.database import Connection

LEARNER, TRAINER = "ads:learner", "ads:trainer"


class LearnerReport(msgspec.Struct, frozen=True):
    mrr: float | None = None
    """Test-then-train MRR@20 over about the last 5,000 sampled clicks."""
    baseline_mrr: float | None = None
    """The count baseline's, on the same clicks."""
    sampled_share: float | None = None
    """Of recent clicks, those that taught the blend. The counts see them all."""
    looks: list[float] | None = None
    """How often each position is looked at, once events carry `shown`."""


class TrainerReport(msgspec.Struct, frozen=True):
    accepted: int = 0
    refused: int = 0
    drifts: int = 0


class Progress(msgspec.Struct, frozen=True):
    """Where the learner is in its work beside the journal."""

    catalogue: int = 0
    """The revision of the catalogue that the counts hold."""
    rebuilding: bool = False
    outdated: bool = False
    """Published rankings may differ from the present ones, and no refresh that covers them has started."""
    model: int | None = None
    """The model that the last refresh started with."""
    refreshed_to: tuple[str, str] | None = None
    """The last (user, query) that the refresh in progress has marked."""


class AdsReport(msgspec.Struct, frozen=True):
    learner: LearnerReport
    trainer: TrainerReport
    model: int | None
    pinned: bool
    trained: float | None
    """When the live model was stored."""
    refreshing: bool
    """Rankings remain to be marked for the background refresh."""


def progress(conn: Connection) -> Progress:
    return state.get(conn, "ads:progress", Progress)


def save_progress(conn: Connection, value: Progress) -> None:
    state.put(conn, "ads:progress", value)


def read(conn: Connection) -> AdsReport:
    live, at = versions.live(conn), progress(conn)
    return AdsReport(
        state.get(conn, LEARNER, LearnerReport),
        state.get(conn, TRAINER, TrainerReport),
        live.version,
        live.pinned,
        next((found.created for found in versions.listed(conn) if found.version == live.version), None),
        at.outdated or at.rebuilding or at.refreshed_to is not None or at.model != live.version,
    )
