"""The paper's equations 1 to 10, in torch, for training. B counts a batch's examples and Q its distinct queries."""

import torch
from torch import Tensor
from torch.nn import functional as F  # noqa: N812

from models.clstm.examples import Inputs
from models.clstm.options import ClstmOptions
from models.clstm.vocabulary import UNKNOWN, Floats, Rows
from models.clstm.weights import SQUARES, Weights


def lstm_first(gates: Tensor) -> tuple[Tensor, Tensor]:
    """A step from the zero state, which needs neither the forget gate nor a product with the state."""
    i, _, g, o = gates.chunk(4, dim=1)
    cell = i.sigmoid() * g.tanh()
    return o.sigmoid() * cell.tanh(), cell


def lstm_next(gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """Any later step."""
    i, f, g, o = gates.chunk(4, dim=1)
    cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
    return o.sigmoid() * cell.tanh(), cell


def plus(h: Tensor, shortcut: Tensor) -> Tensor:
    """Adds a shortcut, which may be shorter than the state, to the state's first entries."""
    missing = h.shape[1] - shortcut.shape[1]
    return h + (F.pad(shortcut, (0, missing)) if missing else shortcut)


def scale_gradient(h: Tensor, share: float) -> Tensor:
    """`h` itself, through which only `share` of a gradient flows back."""
    return torch.lerp(h.detach(), h, share)


class Network:
    """The local, the global or the composite LSTM, on a copy of the weights that it is given."""

    def __init__(self, weights: Weights, options: ClstmOptions, device: torch.device) -> None:
        self.options, self.device = options, device
        self.w = {
            name: torch.tensor(array, device=device, requires_grad=not name.endswith(SQUARES))
            for name, array in weights.items()
        }

    def weights(self) -> Weights:
        """A copy of the present weights."""
        return {name: weight.detach().to("cpu", copy=True).numpy() for name, weight in self.w.items()}

    def tensor(self, array: Rows | Floats) -> Tensor:
        """The array on the network's device."""
        return torch.as_tensor(array, device=self.device)

    def encode(self, inputs: Inputs) -> dict[str, Tensor]:
        """The state that each head decodes: `l` has a row for each query, and `g` one for each example."""
        v = self._embed("W_v", inputs.words)
        if self.options.kind == "global":
            return {"g": self._global(inputs, q=v, shortcut=v)}
        h_l = self._local(inputs, v)  # (Q, d_c)
        if self.options.kind == "local":
            return {"l": h_l}
        c = self.options.balance
        master, auxiliary = scale_gradient(h_l, c), scale_gradient(h_l, 1 - c)  # (10)
        q = F.linear(master, self.w["W_lg"], self.w["b_lg"])  # (9)
        return {"l": auxiliary, "g": self._global(inputs, q, shortcut=master)}

    def decode(self, head: str, h: Tensor, ads: Tensor, offsets: Tensor) -> Tensor:
        """Equations 3 and 8, as logarithms, over the given ads, each with an offset to its bias."""
        vectors, biases = (F.embedding(ads, self.w[name], sparse=True) for name in self.options.decoder(head))
        return F.linear(h, vectors, biases[:, 0] + offsets).log_softmax(dim=1)

    def _local(self, inputs: Inputs, v: Tensor) -> Tensor:
        """Equations 1 and 2. Step j takes only the queries that are still going, which come first."""
        first, *later = torch.split(F.linear(v, self.w["x_gates_l"], self.w["b_gates_l"]), inputs.widths)
        h, cell = lstm_first(first)
        ended = []
        for x_gates in later:
            going = len(x_gates)
            ended.append(h[going:])
            h, cell = lstm_next(x_gates + F.linear(h[:going], self.w["h_gates_l"]), cell[:going])  # (1)
        h_l = torch.cat([h, *reversed(ended)])  # (2)
        if not self.options.shortcuts:
            return h_l
        owners = torch.cat([torch.arange(width, device=self.device) for width in inputs.widths])
        total = v.new_zeros(len(h_l), v.shape[1]).index_add(0, owners, v)
        return plus(h_l, total * self.tensor(inputs.word_scales))

    def _global(self, inputs: Inputs, q: Tensor, shortcut: Tensor) -> Tensor:
        """Equations 5 to 7: the sequence (user, query)."""
        u, queries = self._embed("W_u", inputs.users), self.tensor(inputs.queries)  # (B, d_i), (B,)
        x_gates = self.w["x_gates_g"], self.w["b_gates_g"]
        h_u, cell = lstm_first(F.linear(u, *x_gates))  # (5)
        gates = F.linear(q, *x_gates).index_select(0, queries) + F.linear(h_u, self.w["h_gates_g"])
        h_g, _ = lstm_next(gates, cell)  # (6) and (7): (B, d_c)
        return plus(plus(h_g, u), shortcut.index_select(0, queries)) if self.options.shortcuts else h_g

    def _embed(self, table: str, names: Rows) -> Tensor:
        """The names' vectors, some replaced by the fallback. The gradient is sparse: only the rows read."""
        hidden = torch.rand(len(names), device=self.device) < self.options.unknown_rate
        rows = self.tensor(names).masked_fill(hidden, UNKNOWN)
        return F.dropout(F.embedding(rows, self.w[table], sparse=True), self.options.dropout)
