"""How far every stage has come, as the database has it."""

from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa

from storage import graph, journal, leases, migrations, offsets, outbox
from storage.database import Database
from storage.vitals import workers


@dataclass(frozen=True)
class Progress:
    """The defaults are those of a deployment in which nothing has run."""

    binding: offsets.Binding = field(default_factory=offsets.Binding)
    positions: dict[offsets.Partition, offsets.Position] = field(default_factory=dict)
    totals: graph.Totals = field(default_factory=graph.Totals)
    journalled: int = 0
    """The events that the journal was ever given."""
    backlogs: dict[str, journal.Backlog] = field(default_factory=dict)
    due: dict[str, dict[outbox.Urgency, outbox.Waiting]] = field(default_factory=dict)
    sent: dict[str, outbox.Sent] = field(default_factory=dict)
    holders: dict[str, str] = field(default_factory=dict)
    heartbeats: list[workers.Worker] = field(default_factory=list)


def read_progress(conn: sa.Connection, topics: Collection[str]) -> Progress:
    return Progress(
        offsets.binding(conn),
        offsets.positions(conn),
        graph.totals(conn),
        journal.extent(conn).events,
        journal.backlogs(conn),
        {topic: outbox.waiting(conn, topic) for topic in topics},
        {topic: outbox.sent_to(conn, topic) for topic in topics},
        leases.holders(conn),
        workers.recent(conn),
    )


def open_if_written(url: str) -> Database | None:
    """None for a database that adtide has never written, which this leaves so."""
    db = Database(url)
    if db.file and not db.file.exists():
        return None
    with db.read() as conn:
        revision = migrations.revision(conn)
    return db if revision == migrations.HEAD else Database.open(url) if revision else None
