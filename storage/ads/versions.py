"""The cLSTM's stored versions, and which one is live."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Literal

import msgspec

from models.errors import UserError
from storage import forgotten, snapshots, state
from storage.database import Connection, Database
from storage.leases import Lease

if TYPE_CHECKING:
    from models.clstm.model import Clstm
    from models.clstm.options import ClstmOptions

SNAPSHOT = "clstm"


class Live(msgspec.Struct, frozen=True):
    version: int | None = None
    pinned: bool = False
    """No fine-tune replaces it."""


class Origin(msgspec.Struct, frozen=True):
    """How a version came about. The MRRs are the cLSTM's alone, on the later clicks that judged it."""

    cause: Literal["learn", "timer", "drift"]
    batch: int
    """The last batch of the journal that it has learnt."""
    mrr: float | None = None
    mrr_before: float | None = None


class OvertakenError(Exception):
    """A user was forgotten, or another version chosen, while this was being worked out."""


def live(conn: Connection) -> Live:
    return state.get(conn, "ads:live", Live)


def listed(conn: Connection) -> list[snapshots.Listed[Origin]]:
    """Newest first."""
    return snapshots.listed(conn, SNAPSHOT, Origin)


def load(db: Database, version: int, options: "ClstmOptions") -> "tuple[Clstm, int] | None":
    """That version or, if it is corrupt, the one before; and which it is."""
    from models.clstm.model import Clstm

    found = snapshots.load(db, SNAPSHOT, Origin, version)
    return found and (Clstm.from_arrays(found.arrays, options), found.version)


def promote(
    db: Database,
    lease: Lease,
    model: "Clstm",
    origin: Origin,
    basis: tuple[Live, int],
    keep: int,
    also: Callable[[Connection], None],
) -> None:
    """Stores the model and makes it live, if the live version and `forgotten.revision` are still those of `basis`.

    What `also` writes commits with it.
    """

    def go_live(conn: Connection, version: int) -> None:
        if (live(conn), forgotten.revision(conn)) != basis:
            raise OvertakenError
        state.put(conn, "ads:live", Live(version))
        snapshots.prune(conn, SNAPSHOT, keep)
        also(conn)

    try:
        snapshots.save(db, lease, SNAPSHOT, model.to_arrays(), origin, go_live)
    except OvertakenError:
        with db.write(lease) as conn:
            snapshots.rewrite(conn, SNAPSHOT, lambda _: None)  # the unfinished one may hold a forgotten user
        raise


def choose(conn: Connection, version: int | None, *, pinned: bool) -> Live:
    """Makes a stored version live; by default the one that is."""
    stored = [found.version for found in listed(conn)]
    version = live(conn).version if version is None else version
    if version not in stored:
        held = f"The stored versions are {', '.join(map(str, stored))}." if stored else "None has been trained yet."
        raise UserError(f"There is no model{'' if version is None else f' {version}'}. {held}")
    state.put(conn, "ads:live", chosen := Live(version, pinned))
    return chosen


def previous(conn: Connection) -> int:
    """The version before the live one."""
    now = live(conn).version or 0
    if not (earlier := [found.version for found in listed(conn) if found.version < now]):
        raise UserError("There is no earlier model to roll back to.")
    return earlier[0]
