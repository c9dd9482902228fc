"""RMSProp that touches only the rows which a batch read. torch's own refuses sparse gradients."""

from collections.abc import Iterable

import torch
from torch import Tensor

_MEMORY = 0.99
_EPSILON = 1e-8


class RmsProp:
    """Keeps a running mean square of the gradient for each row of each parameter."""

    def __init__(self, parameters: Iterable[Tensor]) -> None:
        self._state = [(p, p.new_zeros(len(p)), p.new_zeros(len(p))) for p in parameters]

    @torch.no_grad()
    def step(self, rate: float, row_rate: float) -> None:
        """Apply and clear the gradients: dense ones at `rate`, sparse ones at `row_rate`."""
        for parameter, squares, steps in self._state:
            gradient, parameter.grad = parameter.grad, None
            if gradient is None:
                continue
            if gradient.is_sparse:
                gradient = gradient.coalesce()
                rows, values = gradient.indices()[0], gradient.values()
                parameter.index_add_(0, rows, _scaled(values, rows, squares, steps), alpha=-row_rate)
            else:
                parameter.add_(_scaled(gradient, slice(None), squares, steps), alpha=-rate)


def _scaled(gradient: Tensor, rows: Tensor | slice, squares: Tensor, steps: Tensor) -> Tensor:
    """The gradient over its root mean square. A rare row's mean is over its own few steps."""
    by_row = gradient.view(len(gradient), -1)
    square = torch.linalg.vector_norm(by_row, dim=1).square() / by_row.shape[1]
    steps[rows] = seen = _MEMORY * steps[rows] + 1
    squares[rows] = total = _MEMORY * squares[rows] + square
    by_row.mul_((1 / ((total / seen).sqrt() + _EPSILON))[:, None])
    return gradient
