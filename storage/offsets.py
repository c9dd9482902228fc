"""How far each input partition has been read. These offsets, not Kafka's, are the truth."""

import secrets
import socket
from typing import NamedTuple

import sqlalchemy as sa

from models.errors import UserError
from models.fingerprints import fingerprint
from storage import state
from storage.dialects import insert, is_sqlite
from storage.schema import inbox, offsets
from storage.schema import state as state_table

Partition = tuple[str, int]


class Position(NamedTuple):
    topic_id: str
    ingested: int
    """The next offset to read."""
    folded: int
    """The first offset that is not in the graph yet."""
    lost: int
    """Records that Kafka deleted before they were read."""


class Binding(NamedTuple):
    """The deployment that the offsets belong to."""

    cluster_id: str = ""
    prefix: str = ""

    def check_prefix(self, given: str) -> None:
        if self.cluster_id and given != self.prefix:
            raise UserError(f"This database follows the prefix {self.prefix!r}; pass that as --prefix.")


class OffsetMovedError(Exception):
    """Another worker has stored this part of the partition first."""


def binding(conn: sa.Connection) -> Binding:
    return state.get(conn, "binding", Binding)


def bind(conn: sa.Connection, wanted: Binding) -> None:
    """Ties a new database to a deployment, and refuses any other from then on."""
    bound = binding(conn)
    if bound == Binding():
        state.put(conn, "binding", wanted)
        drawn = insert(conn, state_table).values(name="reader", value=str(secrets.randbits(63)))
        conn.execute(drawn.on_conflict_do_nothing())
    elif bound != wanted:
        raise UserError(
            f"This database follows the Kafka cluster {bound.cluster_id} with the prefix {bound.prefix!r}, and not"
            f" {wanted.cluster_id} with {wanted.prefix!r}. Use another database, or move this one with `adtide rebind`."
        )


def reader(conn: sa.Connection) -> str:
    """What the workers of this bound database have in common, and those of any other lack, even of a copy."""
    if is_sqlite(conn):
        place = f"{socket.gethostname()}:{conn.engine.url.database}"
    else:
        place = conn.scalar(sa.text("SELECT oid FROM pg_database WHERE datname = current_database()"))
    drawn = state.get(conn, "reader", int)
    return f"{fingerprint(f'{drawn}:{place}') % 2**64:016x}"


def unbind(conn: sa.Connection, topics: list[str] | None = None) -> None:
    """Forgets the offsets of these topics, or else the whole deployment. The graph stays."""
    for statement, table in ((offsets.delete(), offsets), (inbox.update().values(topic=None), inbox)):
        conn.execute(statement if topics is None else statement.where(table.c.topic.in_(topics)))
    if topics is None:
        state.put(conn, "binding", Binding())


def positions(conn: sa.Connection) -> dict[Partition, Position]:
    place = inbox.c.topic, inbox.c.partition
    oldest = conn.execute(sa.select(*place, sa.func.min(inbox.c.first_offset)).group_by(*place))
    unfolded = {(topic, partition): offset for topic, partition, offset in oldest}
    return {
        (row.topic, row.partition): Position(
            row.topic_id,
            row.next_offset,
            unfolded.get((row.topic, row.partition), row.next_offset),
            row.lost,
        )
        for row in conn.execute(offsets.select())
    }


def begin(conn: sa.Connection, partition: Partition, topic_id: str, offset: int) -> None:
    """Registers a partition that has no offset yet."""
    topic, number = partition
    row = {"topic": topic, "partition": number, "topic_id": topic_id, "next_offset": offset}
    conn.execute(insert(conn, offsets).values(**row, lost=0).on_conflict_do_nothing())


def advance(conn: sa.Connection, partition: Partition, expected: int, offset: int, lost: int = 0) -> None:
    """A compare-and-set: of two workers that have read the same records, one alone can store them."""
    topic, number = partition
    row = offsets.update().filter_by(topic=topic, partition=number, next_offset=expected)
    if not conn.execute(row.values(next_offset=offset, lost=offsets.c.lost + lost)).rowcount:
        raise OffsetMovedError(f"{topic}[{number}] is no longer at {expected}")


def halt_ingest(conn: sa.Connection) -> None:
    """Waits for the batches that are being stored, and holds up new ones until this transaction ends."""
    conn.execute(offsets.select().order_by(*offsets.primary_key).with_for_update())


def live_since(conn: sa.Connection) -> float:
    """Live events before this time are passed over, because a log has supplied them."""
    return state.get(conn, "live-since", float)


def set_live_since(conn: sa.Connection, moment: float) -> None:
    state.put(conn, "live-since", moment)
