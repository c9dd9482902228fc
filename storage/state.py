"""Small named values, such as totals and reports, stored as JSON."""

from typing import TypeVar

import msgspec
import sqlalchemy as sa

from storage.dialects import insert
from storage.schema import state

T = TypeVar("T")

_GET = sa.select(state.c.value).where(state.c.name == sa.bindparam("name"))


def get(conn: sa.Connection, name: str, kind: type[T]) -> T:
    """The value, or `kind()` if none is stored: give every field a default, so that older values still load."""
    text = conn.scalar(_GET, {"name": name})
    return kind() if text is None else msgspec.json.decode(text, type=kind)


def put(conn: sa.Connection, name: str, value: object) -> None:
    text = msgspec.json.encode(value).decode()
    upsert = insert(conn, state).values(name=name, value=text)
    conn.execute(upsert.on_conflict_do_update(index_elements=["name"], set_={"value": upsert.excluded.value}))
