"""Which rows of each file have been counted: a bit for each search, click and refusal that a row can yield."""

from typing import NamedTuple

import numpy as np
import numpy.typing as npt
import polars as pl
import sqlalchemy as sa

from models.events import IS_CLICK
from storage import bulk
from storage.schema import source_rows

_BLOCK_BITS = 1 << 17
_SEARCH, _CLICK, _REFUSAL = range(3)
_BITS_A_ROW = 4


class Sifted(NamedTuple):
    fresh: npt.NDArray[np.bool_]
    """For each input, whether it has not been counted before."""
    blocks: pl.DataFrame
    """For `mark`, in the transaction that counts the fresh ones."""


def sift_events(conn: sa.Connection, events: pl.DataFrame) -> Sifted:
    """Events that come from no file are always fresh."""
    if events["source"].null_count() == events.height:
        return Sifted(np.ones(events.height, np.bool_), pl.DataFrame())
    bit = pl.when(pl.col("row").is_between(0, 1 << 60)).then(pl.col("row") * _BITS_A_ROW)
    return _sift(conn, events.select("source", bit=bit + pl.when(IS_CLICK).then(_CLICK).otherwise(_SEARCH)))


def sift_refusals(conn: sa.Connection, source: str, rows: list[int]) -> Sifted:
    bits = pl.Series("bit", rows, pl.Int64) * _BITS_A_ROW + _REFUSAL
    return _sift(conn, bits.to_frame().with_columns(source=pl.lit(source)))


def mark(conn: sa.Connection, sifted: Sifted) -> None:
    bulk.upsert(conn, source_rows, sifted.blocks)


def _sift(conn: sa.Connection, bits: pl.DataFrame) -> Sifted:
    fresh = np.ones(bits.height, np.bool_)
    bits = bits.with_row_index("place").drop_nulls().with_columns(block=pl.col("bit") // _BLOCK_BITS)
    stored = bulk.fetch(conn, source_rows, bits.select("source", "block").unique())
    known = {(source, block): data for source, block, data in stored.iter_rows()}
    changed = []
    for block, rows in bits.group_by("source", "block"):
        counted = np.unpackbits(np.frombuffer(known.get(block, bytes(_BLOCK_BITS // 8)), np.uint8))
        bit = rows["bit"].to_numpy() % _BLOCK_BITS
        fresh[rows["place"].to_numpy()] = (counted[bit] == 0) & rows["bit"].is_first_distinct().to_numpy()
        counted[bit] = 1
        changed.append((*block, np.packbits(counted).tobytes()))
    return Sifted(fresh, pl.DataFrame(changed, stored.schema, orient="row"))
