"""The paper's equations 1 to 10. In the shapes, B counts examples and Q their distinct queries."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from models.clstm.options import ClstmOptions
from models.clstm.vocabulary import UNKNOWN


class Inputs(NamedTuple):
    """A batch of (user, query) pairs that holds each query once, longest first."""

    words: Tensor  # every query's first word, then every second word, and so on
    widths: list[int]  # how many queries have a first word, a second word, ...
    users: Tensor  # (B,)
    queries: Tensor  # (B,) which of the Q queries each user asked


class Table(nn.Module):
    """A vector for each row of a vocabulary. Its gradient is sparse: only the rows read."""

    def __init__(self, size: int, spread: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.zeros(1, size))
        self._spread = spread

    def forward(self, rows: Tensor) -> Tensor:
        return F.embedding(rows, self.weight, sparse=True)

    def rearrange(self, old_rows: Tensor) -> None:
        """Follow a changed vocabulary. A new name starts near the fallback, whose row it had."""
        weight = self.weight.detach()[old_rows]
        new = old_rows == UNKNOWN
        new[UNKNOWN] = False
        if new.any():
            weight[new] += self._spread * torch.randn_like(weight[new])
        self.weight = nn.Parameter(weight)


class Lstm(nn.Module):
    """An LSTM that starts from a zero state, and skips the products with that zero."""

    def __init__(self, input_size: int, cell_size: int) -> None:
        super().__init__()
        self.from_input = nn.Linear(input_size, 4 * cell_size)
        self.from_state = nn.Linear(cell_size, 4 * cell_size, bias=False)

    def first(self, x_gates: Tensor) -> tuple[Tensor, Tensor]:
        """LSTM(0, x), given `from_input(x)`."""
        i, _, g, o = x_gates.chunk(4, dim=1)
        cell = i.sigmoid() * g.tanh()
        return o.sigmoid() * cell.tanh(), cell

    def next(self, gates: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
        """LSTM(h, x), given `from_input(x) + from_state(h)`."""
        i, f, g, o = gates.chunk(4, dim=1)
        cell = f.sigmoid() * cell + i.sigmoid() * g.tanh()
        return o.sigmoid() * cell.tanh(), cell


class Decoder(nn.Module):
    """W·h + b of equations 3 and 8, a row for each ad."""

    def __init__(self, cell_size: int) -> None:
        super().__init__()
        self.vectors = Table(cell_size, spread=0.01)
        self.biases = Table(1, spread=0.0)

    def forward(self, h: Tensor, ads: Tensor | None = None) -> Tensor:
        """The logits of the given ads, or of all."""
        if ads is None:
            return F.linear(h, self.vectors.weight, self.biases.weight[:, 0])
        return F.linear(h, self.vectors(ads), self.biases(ads)[:, 0])


def scale_gradient(h: Tensor, share: float) -> Tensor:
    """`h` itself, through which only `share` of a gradient flows back."""
    return torch.lerp(h.detach(), h, share)


class Network(nn.Module):
    """The local, the global or the composite LSTM."""

    def __init__(self, options: ClstmOptions) -> None:
        super().__init__()
        self.options = options
        d_i, d_c = options.embedding_size, options.cell_size
        self.words = Table(d_i, spread=0.1)  # W_v; in the global LSTM a query is one word: W_q
        self.users = Table(d_i, spread=0.1)  # W_u
        self.decoders = nn.ModuleList()  # W_l and b_l, then W_g and b_g
        if options.kind != "global":
            self.local_lstm = Lstm(d_i, d_c)
            self.decoders.append(Decoder(d_c))
        if options.kind != "local":
            self.global_lstm = Lstm(d_i, d_c)
            self.decoders.append(Decoder(d_c))
        if options.kind == "composite":
            self.local_to_global = nn.Linear(d_c, d_i)  # W_lg and b_lg

    def forward(self, inputs: Inputs) -> list[tuple[Tensor, Tensor]]:
        """For each decoder, the states that it reads and which of them belongs to each example."""
        v = self._embed(self.words, inputs.words)
        own = torch.arange(len(inputs.users), device=v.device)
        if self.options.kind == "global":
            return [(self._encode_pair(inputs, q=v, shortcut=v), own)]
        h_l = self._encode_query(v, inputs.widths)  # (Q, d_c)
        if self.options.kind == "local":
            return [(h_l, inputs.queries)]
        c = self.options.balance
        master, auxiliary = scale_gradient(h_l, c), scale_gradient(h_l, 1 - c)  # (10)
        q = self.local_to_global(master)  # (9)
        return [(auxiliary, inputs.queries), (self._encode_pair(inputs, q, master), own)]

    def _encode_query(self, v: Tensor, widths: list[int]) -> Tensor:
        """Equations 1 and 2. Step j takes the first `widths[j]` queries: those still going."""
        lstm = self.local_lstm
        first, *later = lstm.from_input(v).split(widths)
        h, cell = lstm.first(first)
        ended = []
        for x_gates in later:
            going = len(x_gates)
            ended.append(h[going:])
            h, cell = lstm.next(x_gates + lstm.from_state(h[:going]), cell[:going])  # (1)
        h_l = torch.cat([h, *reversed(ended)])  # (2)
        if not self.options.shortcuts:
            return h_l
        owners = torch.cat([torch.arange(width, device=v.device) for width in widths])
        total = v.new_zeros(widths[0], v.shape[1]).index_add(0, owners, v)
        return self._add(h_l, total * owners.bincount()[:, None] ** -0.5)

    def _encode_pair(self, inputs: Inputs, q: Tensor, shortcut: Tensor) -> Tensor:
        """Equations 5 to 7: the sequence (user, query)."""
        lstm = self.global_lstm
        u = self._embed(self.users, inputs.users)  # (B, d_i)
        h_u, cell = lstm.first(lstm.from_input(u))  # (5)
        gates = lstm.from_input(q).index_select(0, inputs.queries) + lstm.from_state(h_u)
        h_g, _ = lstm.next(gates, cell)  # (6) and (7): (B, d_c)
        if not self.options.shortcuts:
            return h_g
        return self._add(self._add(h_g, u), shortcut.index_select(0, inputs.queries))

    def _embed(self, table: Table, rows: Tensor) -> Tensor:
        if not self.training:
            return table.weight[rows]
        hidden = torch.rand(len(rows), device=rows.device) < self.options.unknown_rate
        return F.dropout(table(rows.masked_fill(hidden, UNKNOWN)), self.options.dropout)

    @staticmethod
    def _add(h: Tensor, shortcut: Tensor) -> Tensor:
        """The sum, with the shortcut padded or cut to the state's length."""
        return h + F.pad(shortcut, (0, h.shape[1] - shortcut.shape[1]))
