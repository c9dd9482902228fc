"""A 64-bit hash of text that is the same in every process and release."""

from typing import TYPE_CHECKING

import numpy as np
import numpy.typing as npt
from xxhash import xxh3_64_intdigest

if TYPE_CHECKING:
    import polars as pl


def fingerprint(text: str) -> int:
    """Signed, as SQL's integers are."""
    return int(np.uint64(xxh3_64_intdigest(text.encode())).view(np.int64))


def fingerprints(texts: "pl.Series") -> npt.NDArray[np.int64]:
    """`fingerprint` for a column without nulls."""
    encoded = texts.cast(bytes).to_list()  # type: ignore[arg-type]
    return np.fromiter(map(xxh3_64_intdigest, encoded), np.uint64, len(texts)).view(np.int64)
