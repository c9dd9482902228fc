"""Events as one stored value."""

from collections.abc import Sequence

import polars as pl

from models.events import conform
from storage import bulk


def pack_events(events: pl.DataFrame) -> bytes:
    """Columns without a value are left out."""
    return bulk.pack(pl.DataFrame([column for column in events if column.null_count() < events.height]))


def unpack_events(packed: Sequence[bytes]) -> pl.DataFrame:
    frames = [frame for frame in map(bulk.unpack, packed) if frame.height]
    return conform(pl.concat(frames, how="diagonal", rechunk=True) if frames else pl.DataFrame(schema={"query": str}))
