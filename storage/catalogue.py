"""The ads that may rank and the seeds that are watched, as their topics last told."""

from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import polars as pl
import sqlalchemy as sa

from storage import bulk, schema, state
from storage.dialects import insert

Status = Literal["active", "paused", "withdrawn"]


class Listing(NamedTuple):
    """A withdrawn ad keeps its row, so that no replay brings it back. Keywords are normalised."""

    ad: str
    status: Status
    text: str = ""
    keywords: Sequence[str] = ()


def revision(conn: sa.Connection) -> int:
    """Rises with every change to the ads."""
    return state.get(conn, "catalogue", int)


def changes(conn: sa.Connection, since: int = 0) -> list[Listing]:
    """The ads that changed after revision `since`."""
    table = schema.catalogue
    changed = sa.select(*(table.c[name] for name in Listing._fields)).where(table.c.revision > since)
    return [Listing(*row) for row in conn.execute(changed)]


def put(conn: sa.Connection, listings: Sequence[Listing]) -> None:
    """The last listing of an ad counts. The topic has one partition, so its offset orders the writers."""
    if not listings:
        return
    number = revision(conn) + 1
    rows = {listing.ad: listing._asdict() | {"revision": number} for listing in listings}
    upsert = insert(conn, schema.catalogue)
    changed = {name: upsert.excluded[name] for name in ("revision", "status", "text", "keywords")}
    conn.execute(upsert.on_conflict_do_update(index_elements=["ad"], set_=changed), list(rows.values()))
    state.put(conn, "catalogue", number)


def seeds_revision(conn: sa.Connection) -> int:
    """Rises with every change to the watched seeds."""
    return state.get(conn, "seeds", int)


def seeds(conn: sa.Connection) -> set[str]:
    return set(conn.scalars(schema.seeds.select()))


def watch(conn: sa.Connection, watched: Mapping[str, bool]) -> None:
    """Starts or stops watching each normalised seed."""
    if not watched:
        return
    rows = pl.DataFrame({"seed": list(watched), "watched": list(watched.values())})
    bulk.upsert(conn, schema.seeds, rows.filter("watched").select("seed"))
    bulk.delete(conn, schema.seeds, rows.remove(pl.col("watched")).select("seed"))
    state.put(conn, "seeds", seeds_revision(conn) + 1)
