"""RMSProp that touches only the rows which a batch read. torch's own refuses sparse gradients."""

import torch
from torch import Tensor

from models.clstm.options import ClstmOptions

_MEMORY = 0.98
_EPSILON = 1e-8


@torch.no_grad()
def step(weight: Tensor, squares: Tensor, options: ClstmOptions, pace: float) -> None:
    """Applies and clears the weight's gradient. `squares` holds a running mean square of it for each row."""
    gradient, weight.grad = weight.grad, None
    if gradient is None:
        return
    if not gradient.is_sparse:
        weight.sub_(_normalised(gradient, squares, slice(None)), alpha=pace * options.learning_rate)
        return
    gradient = gradient.coalesce()
    rows, rate = gradient.indices()[0], pace * options.row_learning_rate
    vectors = weight.index_select(0, rows).mul_(1 - rate * options.weight_decay)
    weight.index_copy_(0, rows, vectors.sub_(_normalised(gradient.values(), squares, rows), alpha=rate))


def _normalised(gradient: Tensor, squares: Tensor, rows: Tensor | slice) -> Tensor:
    by_row = gradient.view(len(gradient), -1)
    square = torch.linalg.vector_norm(by_row, dim=1, keepdim=True).square() / by_row.shape[1]
    squares[rows] = mean = torch.lerp(square, squares[rows], _MEMORY)
    by_row.div_(mean.sqrt() + _EPSILON)
    return gradient
