"""A bounded sample of clicks for the cLSTM. Each takes the slot that it hashes to, so old ones thin out.

A user's repeats of one click share a slot, and so cannot fill the sample.
"""

from typing import Any

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.fingerprints import fingerprints
from storage import bulk
from storage.ads.schema import samples

SLOTS = 1 << 18
COLUMNS = ("user", "query", "ad", "count")


def add(conn: sa.Connection, clicks: pl.DataFrame, batch: int) -> None:
    """A click that is not `fresh` takes only a free slot, and counts as older than every batch."""
    anyone = pl.format("{}:{}", pl.lit(batch), pl.int_range(pl.len()))
    names = clicks.select(pl.concat_str(pl.col("user").fill_null(anyone), "query", "ad", separator="\t")).to_series()
    clicks = clicks.with_columns(slot=fingerprints(names) % np.int64(SLOTS))
    for fresh, merge in ((False, dict.fromkeys((*COLUMNS, "batch"), bulk.KEEP)), (True, None)):
        part = clicks.filter(fresh=fresh).unique("slot", keep="last")
        bulk.upsert(conn, samples, part.select("slot", *COLUMNS, batch=batch * fresh), merge)


def latest(conn: sa.Connection) -> int:
    return conn.scalar(sa.select(sa.func.max(samples.c.batch))) or 0


def count_after(conn: sa.Connection, batch: int, most: int) -> int:
    some = sa.select(samples.c.slot).where(samples.c.batch > batch).limit(most).subquery()
    return conn.scalar(sa.select(sa.func.count()).select_from(some)) or 0


def after(conn: sa.Connection, batch: int, most: int) -> pl.DataFrame:
    """The newest clicks of later batches, oldest first."""
    return _read(conn, samples.c.batch > batch, most, samples.c.batch.desc()).reverse()


def until(conn: sa.Connection, batch: int, most: int) -> pl.DataFrame:
    """Clicks from all over this batch and those before. Which ones, turns with the batch."""
    start = batch * 40_503 % SLOTS
    order = samples.c.slot < start, samples.c.slot
    return _read(conn, samples.c.batch <= batch, most, *order)


def _read(
    conn: sa.Connection, chosen: sa.ColumnElement[bool], most: int, *order: sa.ColumnElement[Any]
) -> pl.DataFrame:
    columns = (samples.c[name] for name in COLUMNS)
    return bulk.select(conn, sa.select(*columns).where(chosen).order_by(*order).limit(most))
