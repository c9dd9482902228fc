"""The keys that have a ranking on a topic: (user, query), with the user `ANYONE` for `rankings`.

A row holds the ads that were last published, so that a paused ad can be traced, and when the user last asked.
"""

from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.ads.evidence import Stock
from models.ads.rows import ad_keys
from models.answers import Ranking
from storage import bulk
from storage.ads.schema import answers
from storage.database import Database

ANYONE = ""
KEY = ("user", "query")
START = ("", "")

_KEY = answers.c.user, answers.c.query


def of_users(conn: sa.Connection, users: pl.Series) -> pl.DataFrame:
    return bulk.fetch(conn, answers, users.unique().to_frame("user"), [*KEY, "asked"])


def among(conn: sa.Connection, keys: pl.DataFrame) -> pl.DataFrame:
    return bulk.fetch(conn, answers, keys.select(KEY).unique(), KEY)


def keep(conn: sa.Connection, keys: pl.DataFrame) -> None:
    """Takes `user`, `query` and `asked`."""
    bulk.upsert(conn, answers, keys)


def drop(conn: sa.Connection, keys: pl.DataFrame) -> None:
    bulk.delete(conn, answers, keys.select(KEY))


def record(conn: sa.Connection, rankings: Sequence[Ranking]) -> None:
    rows = {(found.user or ANYONE, found.query): ad_keys([ad.ad for ad in found.ads]).tobytes() for found in rankings}
    schema = {"user": pl.String, "query": pl.String, "ads": pl.Binary}
    bulk.upsert(conn, answers, pl.DataFrame([(*key, ads) for key, ads in rows.items()], schema, orient="row"))


def holding_barred(db: Database, stock: Stock) -> Iterator[pl.DataFrame]:
    """The keys whose last ranking holds an ad that may not rank."""
    for part in bulk.scan(db, answers, ["ads"]):
        rows = part["ads"].fill_null(b"")
        held = np.frombuffer(b"".join(rows.to_list()), np.int64)
        owners = np.arange(len(rows)).repeat(rows.bin.size().to_numpy() // held.itemsize)
        yield part.select(KEY)[np.unique(owners[~stock.may_rank(held)])]


def following(conn: sa.Connection, after: tuple[str, str], most: int) -> pl.DataFrame:
    return bulk.select(conn, sa.select(*_KEY).where(sa.tuple_(*_KEY) > after).order_by(*_KEY).limit(most))


def expired(conn: sa.Connection, before: float, most: int) -> pl.DataFrame:
    """Some of the users' keys that were last asked before a time, or are not among the `most` newest."""
    newest_first = sa.select(answers.c.asked).where(answers.c.asked.is_not(None)).order_by(answers.c.asked.desc())
    before = max(before, conn.scalar(newest_first.offset(most).limit(1)) or before)
    return bulk.select(conn, sa.select(*_KEY).where(answers.c.asked <= before).limit(50_000))
