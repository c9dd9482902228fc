"""The users who asked to be forgotten, kept as fingerprints so that nothing brings them back."""

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.fingerprints import fingerprint, fingerprints
from storage import bulk, state
from storage.schema import forgotten


def revision(conn: sa.Connection) -> int:
    """Rises with each forgotten user. Whoever holds users in memory checks it, also in the transaction that writes them."""
    return state.get(conn, "forgotten", int)


def add(conn: sa.Connection, user: str) -> None:
    bulk.upsert(conn, forgotten, pl.DataFrame({"fingerprint": [fingerprint(user)]}))
    state.put(conn, "forgotten", revision(conn) + 1)


def among(conn: sa.Connection, users: pl.Series) -> pl.Series:
    """Those of the users who are forgotten, each once."""
    if not revision(conn):
        return users.clear()
    users = users.drop_nulls().unique()
    prints = fingerprints(users)
    found = bulk.fetch(conn, forgotten, pl.DataFrame({"fingerprint": np.unique(prints)}))
    return users.filter(pl.Series(np.isin(prints, found["fingerprint"].to_numpy())))


def anonymise(conn: sa.Connection, events: pl.DataFrame) -> pl.DataFrame:
    """The events, with a null for each forgotten user."""
    gone = among(conn, events["user"])
    if gone.is_empty():
        return events
    return events.with_columns(user=pl.when(~pl.col("user").is_in(gone.implode())).then("user"))
