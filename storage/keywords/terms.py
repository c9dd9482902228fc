"""The terms' profiles, and the learner's report and overview: all that lists need of the models."""

from collections.abc import Collection

import msgspec
import polars as pl
import sqlalchemy as sa

from models.keywords.profile import Overview, Profile, Report, Usage
from storage import bulk, state
from storage.keywords.schema import terms
from storage.schema import published

_WANTED = terms.c.term.in_(sa.bindparam("terms", expanding=True))
_USAGE = sa.select(*terms.c["term", *Usage._fields]).where(_WANTED)
_PROFILES = sa.select(*terms.c["term", "profile"]).where(_WANTED)
_AT_ONCE = 5_000
_decode = msgspec.msgpack.Decoder(Profile).decode


def usage(conn: sa.Connection, names: Collection[str]) -> dict[str, Usage]:
    names = list(names)
    parts = (conn.execute(_USAGE, {"terms": names[at : at + _AT_ONCE]}) for at in range(0, len(names), _AT_ONCE))
    return {term: Usage._make(row) for rows in parts for term, *row in rows}


def profiles(conn: sa.Connection, names: Collection[str]) -> dict[str, Profile]:
    return {term: _decode(data) for term, data in conn.execute(_PROFILES, {"terms": list(names)})} if names else {}


def stored(conn: sa.Connection) -> pl.DataFrame:
    """Every `term`, with the `queries`, `stop` and `shown` that it had when its profile was made."""
    return bulk.select(conn, sa.select(*terms.c["term", "queries", "stop", "shown"]))


def put(conn: sa.Connection, rows: pl.DataFrame) -> None:
    """Takes `Survey.profiles`."""
    bulk.upsert(conn, terms, rows)
    _revise(conn)


def drop(conn: sa.Connection, names: pl.Series) -> None:
    bulk.delete(conn, terms, names.to_frame("term"))
    _revise(conn)


def revision(conn: sa.Connection) -> int:
    """Rises with every change to the terms."""
    return state.get(conn, "keywords:revision", int)


def report(conn: sa.Connection) -> Report:
    return state.get(conn, "keywords:report", Report)


def overview(conn: sa.Connection) -> Overview:
    return state.get(conn, "keywords:overview", Overview)


def finish_round(conn: sa.Connection, last: Report, corpus: Overview) -> None:
    state.put(conn, "keywords:report", last)
    state.put(conn, "keywords:overview", corpus)
    _revise(conn)


def published_seeds(conn: sa.Connection, topic: str) -> set[str]:
    return set(conn.scalars(sa.select(published.c.key).where(published.c.topic == str(topic))))


def _revise(conn: sa.Connection) -> None:
    state.put(conn, "keywords:revision", revision(conn) + 1)
