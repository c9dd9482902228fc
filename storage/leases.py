"""One holder at a time for each duty. The epoch fences out a holder that was frozen and has woken up."""

from typing import NamedTuple

import sqlalchemy as sa

from storage.dialects import insert, now
from storage.schema import leases

SECONDS = 8.0
RENEW_EVERY = SECONDS / 4


class Lease(NamedTuple):
    name: str
    epoch: int


class LeaseLostError(Exception):
    """Someone else holds the lease now."""


def acquire(conn: sa.Connection, name: str, holder: str, deceased: str = "") -> Lease | None:
    """Takes the lease if it is free, has run out, or is held by `deceased`."""
    terms = {"holder": holder, "expires": now(conn) + SECONDS}
    upsert = insert(conn, leases).values(name=name, epoch=1, **terms)
    free = (leases.c.expires < now(conn)) | (leases.c.holder == deceased)
    upsert = upsert.on_conflict_do_update(
        index_elements=["name"], set_={"epoch": leases.c.epoch + 1, **terms}, where=free
    )
    epoch = conn.scalar(upsert.returning(leases.c.epoch))
    return None if epoch is None else Lease(name, epoch)


def renew(conn: sa.Connection, lease: Lease) -> None:
    """Extends the lease, and locks its row, so that nobody takes it over before this transaction ends."""
    if not conn.execute(_update(lease).values(expires=now(conn) + SECONDS)).rowcount:
        raise LeaseLostError(f"the lease on {lease.name} has passed to another worker")


def release(conn: sa.Connection, lease: Lease) -> None:
    conn.execute(_update(lease).values(expires=0, epoch=lease.epoch + 1))


def halt_holders(conn: sa.Connection) -> None:
    """Waits for the writes under any lease to end, and holds up new ones until this transaction has."""
    conn.execute(sa.select(leases.c.name).order_by(leases.c.name).with_for_update())


def holders(conn: sa.Connection) -> dict[str, str]:
    """Who holds each lease that has not run out."""
    live = sa.select(leases.c.name, leases.c.holder).where(leases.c.expires >= now(conn))
    return {row.name: row.holder for row in conn.execute(live)}


def _update(lease: Lease) -> sa.Update:
    return leases.update().where(leases.c.name == lease.name, leases.c.epoch == lease.epoch)
