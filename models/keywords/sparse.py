"""Row-wise operations that scipy's sparse matrices lack."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array

Rows = tuple[NDArray[np.uint32], NDArray[np.uint32], NDArray[np.float32]]


def strongest(matrix: csr_array, count: int) -> csr_array:
    """The `count` largest entries of each row, the largest first."""
    return strongest_product(eye_array(matrix.shape[0], dtype=np.float32, format="csr"), matrix, count)


def strongest_product(left: csr_array, right: csr_array, count: int) -> csr_array:
    """`strongest(left @ right, count)` for entries that are not negative, without ever holding the product."""
    room = int(np.minimum(left.astype(np.bool_) @ np.diff(right.indptr).astype(np.int64), count).sum())
    found = np.zeros(left.shape[0] + 1, np.uint32), np.empty(room, np.uint32), np.empty(room, np.float32)
    _multiply(_rows(left), _rows(right), found, np.zeros(right.shape[1], np.float32), count)
    starts, columns, values = found
    kept = values[: starts[-1]], columns[: starts[-1]].view(np.int32), starts.view(np.int32)
    return csr_array(kept, shape=(left.shape[0], right.shape[1]))


def row_of_entries(matrix: csr_array) -> NDArray[np.int32]:
    return np.repeat(np.arange(matrix.shape[0], dtype=np.int32), np.diff(matrix.indptr))


def divide_rows(matrix: csr_array, divisors: NDArray[np.floating]) -> csr_array:
    data = matrix.data / np.repeat(divisors.astype(np.float32), np.diff(matrix.indptr))
    return csr_array((data, matrix.indices, matrix.indptr), shape=matrix.shape)


def shares(matrix: csr_array) -> csr_array:
    """Each row scaled to sum to 1."""
    return divide_rows(matrix, matrix.sum(axis=1))


def _rows(matrix: csr_array) -> Rows:
    starts, columns = (np.asarray(part, np.int32).view(np.uint32) for part in (matrix.indptr, matrix.indices))
    return starts, columns, np.asarray(matrix.data, np.float32)


@njit(cache=True, nogil=True)
def _multiply(left: Rows, right: Rows, found: Rows, sums: NDArray[np.float32], count: int) -> None:
    (left_starts, middles, weights), (right_starts, targets, gains) = left, right
    starts, columns, values = found
    for row in range(len(left_starts) - 1):
        for hop in range(left_starts[row], left_starts[row + 1]):
            weight = weights[hop]
            for entry in range(right_starts[middles[hop]], right_starts[middles[hop] + 1]):
                sums[targets[entry]] += weight * gains[entry]
        # The same paths again: take each sum once, and keep the best in order by insertion.
        first = end = np.int64(starts[row])
        weakest = np.float32(0)
        for hop in range(left_starts[row], left_starts[row + 1]):
            for entry in range(right_starts[middles[hop]], right_starts[middles[hop] + 1]):
                value, sums[targets[entry]] = sums[targets[entry]], 0
                if value > weakest:
                    end = min(end + 1, first + count)
                    at = end - 1
                    while at > first and values[at - 1] < value:
                        values[at], columns[at] = values[at - 1], columns[at - 1]
                        at -= 1
                    values[at], columns[at] = value, targets[entry]
                    if end == first + count:
                        weakest = values[end - 1]
        starts[row + 1] = end
