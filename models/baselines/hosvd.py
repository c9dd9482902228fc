"""Higher-order SVD (De Lathauwer et al., 2000) of the sparse tensor of users, queries and ads."""

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import linalg, sparse

from models.baselines.matrices import ASKS_AT_ONCE, Ads, Axis

Matrix = NDArray[np.float32]

_POWER_STEPS = 4
_OVERSAMPLING = 16


class Hosvd:
    """Ranks by the truncated reconstruction. An unknown user or query stands for the average one."""

    def __init__(self, clicks: pl.DataFrame, ranks: tuple[int, int, int] = (32, 256, 256)) -> None:
        cells = clicks.group_by("user", "query", "ad", maintain_order=True).agg(pl.col("count").sum())
        values = cells["count"].log1p().cast(pl.Float32).to_numpy()
        self._users, self._queries, self._ads = Axis(cells["user"]), Axis(cells["query"]), Ads(cells)
        axes = {"user": self._users, "query": self._queries, "ad": self._ads}
        numbers = {name: axis.numbers(cells[name]) for name, axis in axes.items()}
        factors = []
        for (name, axis), rank in zip(axes.items(), ranks, strict=True):
            # Unfolded along this axis, with a column for each pair of the other two that occurs.
            others = np.column_stack([numbers[other] for other in axes if other != name])
            columns = np.unique(others, axis=0, return_inverse=True)[1]
            unfolded = sparse.csr_array((values, (numbers[name], columns)), shape=(axis.size, columns.max() + 1))
            factors.append(_leading_vectors(unfolded, rank))
        self._u, self._q, self._a = factors

        # The core, a slice for each of the users' factors: S[i] = Qᵀ (Σ_user U[user, i] X[user]) A.
        at, shape = (numbers["query"], numbers["ad"]), (self._queries.size, self._ads.size)
        slices = (sparse.csr_array((values * factor[numbers["user"]], at), shape=shape) for factor in self._u.T)
        self._core = np.stack([(matrix.T @ self._q).T @ self._a for matrix in slices])
        for factor, name in ((self._u, "user"), (self._q, "query")):
            factor[-1] = factor[numbers[name]].mean(axis=0)

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        rankings = []
        for part in asks.iter_slices(ASKS_AT_ONCE):
            u, q = self._u[self._users.numbers(part["user"])], self._q[self._queries.numbers(part["query"])]
            scores = np.einsum("bi,ibk->bk", u, q @ self._core) @ self._a.T
            rankings += self._ads.best(scores / (np.abs(scores).max(axis=1, keepdims=True) + 1e-30), top)
        return rankings


def _leading_vectors(matrix: sparse.csr_array, rank: int) -> Matrix:
    """The leading left singular vectors, by randomised subspace iteration: far quicker than ARPACK at high ranks."""
    width = min(rank + _OVERSAMPLING, *matrix.shape)
    basis = np.random.default_rng(0).standard_normal((matrix.shape[0], width), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        basis = linalg.qr(matrix @ (matrix.T @ basis), mode="economic")[0]
    projected = matrix.T @ basis
    rotation = linalg.eigh(projected.T @ projected)[1]
    vectors: Matrix = basis @ rotation[:, ::-1][:, :rank]
    return vectors
