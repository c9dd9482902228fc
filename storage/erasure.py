"""Taking a user out of everything that is stored, in short transactions, while workers may be running.

First the user is listed as forgotten, from when on nothing stores them anew. What was stored before is then rewritten.
Every step can be repeated, so an erasure that was cut off is finished by running it again.
"""

import struct
from collections.abc import Iterator
from contextlib import contextmanager

import msgspec
import polars as pl
import sqlalchemy as sa

from models.fingerprints import fingerprint
from models.graph import SEARCHERS, SOMEBODY
from storage import bulk, dead_letters, forgotten, leases, offsets, schema
from storage.database import Connection, Database

# Until the fold has them, events need a user: a query without one may be suggested, however few have searched it.
_FRAMES = (
    (schema.inbox.c.events, SOMEBODY),
    (schema.id_windows.c.entries, SOMEBODY),
    (schema.journal.c.events, None),
    (schema.journal.c.queries, None),
)
_FRAMES_AT_ONCE = 20
_ROWS_AT_ONCE = 500


@contextmanager
def forgetting(db: Database, user: str) -> Iterator[Connection]:
    """A transaction with no worker's write under way, after which each drops what it has in memory of users."""
    with db.write() as conn:
        leases.halt_holders(conn)
        offsets.halt_ingest(conn)
        forgotten.add(conn, user)
        yield conn


def erase(db: Database, user: str) -> None:
    """From all but the learners' own tables. The user's events stay counted, as nobody's."""
    with forgetting(db, user):
        pass
    _erase_searcher(db, user)  # before the journal, into which the fold copies the graph's rows
    for column, stand_in in _FRAMES:
        _erase_from_frames(db, column, user, stand_in)
    _erase_from_waiting(db, user)
    for letters in bulk.scan(db, schema.dead_letters, ("key", "value"), _ROWS_AT_ONCE):
        with db.write() as conn:
            dead_letters.erase_forgotten(conn, letters)


def _erase_searcher(db: Database, user: str) -> None:
    has_searched = sa.or_(*(schema.queries.c[name] == fingerprint(user) for name in SEARCHERS))
    with db.read() as conn:
        rows = bulk.select(conn, sa.select(schema.queries.c.query).where(has_searched))
    with forgetting(db, user) as conn:
        bulk.upsert(conn, schema.queries, _without(bulk.fetch(conn, schema.queries, rows), user))


def _erase_from_frames(db: Database, column: sa.Column[bytes], user: str, stand_in: str | None) -> None:
    [key] = column.table.primary_key
    for rows in bulk.scan(db, column.table, [column.name], _FRAMES_AT_ONCE):
        for number, packed in rows.iter_rows():
            if not _holds(bulk.unpack(packed), user):
                continue
            with db.write() as conn:  # read again, since another erasure may have been here
                if packed := conn.scalar(sa.select(column).where(key == number).with_for_update()):
                    erased = bulk.pack(_without(bulk.unpack(packed), user, stand_in))
                    conn.execute(column.table.update().where(key == number).values({column: erased}))


def _erase_from_waiting(db: Database, user: str) -> None:
    for rows in bulk.scan(db, schema.waiting, ["event"]):
        for query_id, number, packed in rows.iter_rows():
            if (event := msgspec.msgpack.decode(packed))["user"] == user:
                erased = msgspec.msgpack.encode(event | {"user": SOMEBODY, "origin": None})
                with db.write() as conn:
                    conn.execute(schema.waiting.update().filter_by(query_id=query_id, number=number), {"event": erased})


def _holds(frame: pl.DataFrame, user: str) -> bool:
    """Looks at its bytes, where also the values are that no row shows."""
    stored = frame.write_ipc(None).getvalue()
    return user.encode() in stored or struct.pack("<q", fingerprint(user)) in stored


def _without(frame: pl.DataFrame, user: str, stand_in: str | None = None) -> pl.DataFrame:
    if "user" in frame:
        return forgotten.without(frame, pl.Series([user]), stand_in)
    slots = (pl.col(name) for name in SEARCHERS if name in frame)
    return frame.with_columns(slot.replace(fingerprint(user), fingerprint(SOMEBODY)) for slot in slots)
