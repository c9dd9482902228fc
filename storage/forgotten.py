"""The users who asked to be forgotten, kept as fingerprints so that nothing brings them back."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

import msgspec
import numpy as np
import polars as pl
import sqlalchemy as sa

from models import limits
from models.fingerprints import fingerprint, fingerprints
from storage import bulk, state
from storage.schema import forgotten

_OUR_NUMBERS = re.compile(r'"(?:count|position|ts|_row)"\s*:\s*[\d.]+')
_QUOTED = re.compile(r'"(?:[^"\\]|\\.)*+"?')
_DELIMITERS = re.compile(r"[\t\r\n,;|]"), re.compile(r"""[\s,;|:="'{}\[\]]""")


def revision(conn: sa.Connection) -> int:
    """Rises when a user is forgotten. Whoever holds users in memory checks it, also in each write of them."""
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
    """The events, without each forgotten user, and without the original bytes that name them."""
    return without(events, among(conn, events["user"])) if revision(conn) else events


def without(events: pl.DataFrame, users: pl.Series, stand_in: str | None = None) -> pl.DataFrame:
    """Masked and filtered text stays in a column's buffers, and is stored with them. Adding builds new ones."""
    is_gone = pl.col("user").is_in(users.implode()).fill_null(False)
    changes = {
        "user": pl.when(is_gone).then(pl.lit(stand_in, pl.String)).otherwise("user") + "",
        "origin": pl.when(~is_gone).then("origin") + b"",
    }
    return events.with_columns(change.alias(name) for name, change in changes.items() if name in events)


def named_in(conn: sa.Connection, texts: Sequence[bytes]) -> list[bool]:
    """For each refused text, whether any field of it is a forgotten user. Its form is unknown, and may be broken."""
    if not revision(conn):
        return [False] * len(texts)
    fields = [{field for field in _fields(text) if len(field) <= limits.ID_BYTES} for text in texts]
    gone = set(among(conn, pl.Series(list(set().union(*fields)), dtype=pl.String)))
    return [not gone.isdisjoint(each) for each in fields]


def _fields(data: bytes) -> Iterator[str]:
    text = _OUR_NUMBERS.sub("", data.decode(errors="replace"))
    for quoted in _QUOTED.findall(text):
        with suppress(msgspec.DecodeError):
            yield msgspec.json.decode(quoted)
    for delimiter in _DELIMITERS:
        yield from delimiter.split(text)
