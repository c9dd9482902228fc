"""Each worker's heartbeat. Leases cannot stand in for it: a frozen worker's children go on renewing theirs."""

from collections.abc import Sequence
from typing import NamedTuple

import sqlalchemy as sa

from storage.dialects import insert, now
from storage.vitals.schema import workers

_REMEMBERED_SECONDS = 86_400


class Worker(NamedTuple):
    name: str
    roles: Sequence[str]
    age: float
    """Seconds since it started."""
    silent: float
    """Seconds since its last heartbeat."""
    memory: int
    """Resident bytes, its children's included."""


def enrol(conn: sa.Connection, name: str) -> None:
    """Makes room for a new worker. In a container, it has the name of the one before it."""
    conn.execute(workers.delete().where((workers.c.name == name) | (workers.c.seen < now(conn) - _REMEMBERED_SECONDS)))


def beat(conn: sa.Connection, name: str, roles: Sequence[str], memory: int) -> None:
    pulse = {"seen": now(conn), "memory": memory}
    upsert = insert(conn, workers).values(name=name, roles=list(roles), started=now(conn), **pulse)
    conn.execute(upsert.on_conflict_do_update(index_elements=["name"], set_=pulse))


def recent(conn: sa.Connection) -> list[Worker]:
    """Those heard from within a day, the oldest first."""
    ages = now(conn) - workers.c.started, now(conn) - workers.c.seen
    rows = sa.select(workers.c.name, workers.c.roles, *ages, workers.c.memory).order_by(workers.c.started)
    return [Worker(*row) for row in conn.execute(rows.where(workers.c.seen >= now(conn) - _REMEMBERED_SECONDS))]
