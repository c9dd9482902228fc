"""Decodes the network's states into each ask's best ads, and into any ad's log-probability."""

from collections.abc import Iterable

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from models.clstm.examples import Rows
from models.clstm.network import Decoder
from models.clstm.vocabulary import UNKNOWN

FLOOR = -20.0
"""The lowest log-probability reported, and that of an ad which the network does not score."""

_STATES_AT_ONCE = 64  # so that their logits stay in the processor's cache
_PAIRS_AT_ONCE = 1024
_GROUP = 16


class Head:
    """One decoder's answers to a batch of asks."""

    def __init__(self, decoder: Decoder, states: Tensor, own: Tensor, top: int) -> None:
        self._decoder, self._states, self._own = decoder, states, own
        best, log_totals = [], []
        for h in states.split(_STATES_AT_ONCE):
            logits = decoder(h)
            log_totals.append(logits[:, UNKNOWN] - logits.log_softmax(dim=1)[:, UNKNOWN])
            best.append(_largest(logits[:, 1:], top) + 1)
        self._log_totals = torch.cat(log_totals)
        self.top: Rows = torch.cat(best)[own].cpu().numpy()
        """(asks, top) rows of `Clstm.ads`, best first; narrower if there are fewer ads."""

    @property
    def encodings(self) -> NDArray[np.float32]:
        """(asks, cell size): the state that was decoded for each ask."""
        return self._states[self._own].cpu().numpy()

    @torch.inference_mode()
    def log_probs(self, asks: Rows, ads: Rows) -> NDArray[np.float32]:
        """log p(ads[i] | ask number asks[i]), for rows of `Clstm.ads`; never under `FLOOR`."""
        states = self._own[torch.tensor(asks, dtype=torch.int64)]
        rows = torch.tensor(ads, dtype=torch.int64, device=states.device)
        vectors, biases = self._decoder.vectors.weight, self._decoder.biases.weight
        chunks: Iterable[tuple[Tensor, Tensor]] = zip(
            states.split(_PAIRS_AT_ONCE), rows.split(_PAIRS_AT_ONCE), strict=True
        )
        products = [
            vectors.index_select(0, ad).mul_(self._states.index_select(0, state)).sum(dim=1) for state, ad in chunks
        ]
        log_p = torch.cat(products) + biases[rows, 0] - self._log_totals[states]
        return log_p.clamp_(FLOOR, 0).masked_fill_(rows == UNKNOWN, FLOOR).cpu().numpy()


def _largest(logits: Tensor, top: int) -> Tensor:
    """The columns of each row's `top` largest entries. Exact, and quicker than one `topk`."""
    count, width = logits.shape
    groups = width // _GROUP
    if groups <= top:
        return logits.topk(min(top, width)).indices
    # Group g holds columns g, g + groups, ...; the best entries lie in the groups with the best
    # maxima, or in the few columns left over.
    grouped = groups * _GROUP
    best = logits[:, :grouped].view(count, _GROUP, groups).amax(dim=1).topk(top, sorted=False)[1]
    members = best[:, :, None] + torch.arange(0, grouped, groups, device=logits.device)
    left_over = torch.arange(grouped, width, device=logits.device).expand(count, -1)
    columns = torch.cat([members.flatten(1), left_over], dim=1)
    return columns.gather(1, logits.gather(1, columns).topk(top).indices)
