"""Maximises equation 11's likelihood by mini-batch RMSProp, over a sampled softmax."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from models.clstm.examples import Batch, Examples
from models.clstm.network import Network
from models.clstm.options import ClstmOptions
from models.clstm.rmsprop import RmsProp
from models.errors import UserError

_MIN_STEPS_IN_ROUND = 32
_MIN_BATCH = 8


class DivergedError(ArithmeticError):
    """The loss or the weights are no longer finite, and the model must be thrown away."""


@dataclass(frozen=True)
class Progress:
    """How far a fit or a fine-tune has come."""

    rounds: int = 0
    examples: int = 0
    planned: int = 0
    loss: float = 0.0
    """The last round's mean loss, over the sampled ads."""


def training_device(options: ClstmOptions) -> torch.device:
    """The GPU if it is wanted and there, or else the processor."""
    if options.device != "cpu" and torch.cuda.is_available():
        return torch.device("cuda")
    if options.device == "cuda":
        raise UserError("The cLSTM's device is set to cuda, but torch finds no GPU.")
    return torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself: emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def negative_likelihood(network: Network, batch: Batch, ads: Tensor, log_chances: Tensor | float = 0.0) -> list[Tensor]:
    """Equation 11, negated, for each decoder, with the softmax taken over `ads` (ascending).

    Where the ads are a sample, taking off the log of each one's chance to be in it leaves the
    optimum where the full softmax has it.
    """
    targets = torch.searchsorted(ads, batch.ads)
    losses = []
    for decoder, (h, own) in zip(network.decoders, network(batch.inputs), strict=True):
        log_p = (decoder(h, ads) - log_chances).log_softmax(dim=1)  # (3) and (8)
        losses.append(-(log_p[own, targets] * batch.weights).sum())
    return losses


class AdSampler:
    """Chooses the ads of a step's softmax: the batch's own, and a draw of the rest."""

    def __init__(self, ads: Tensor, rows: int, batch_size: int, extra: int) -> None:
        share = ads.bincount(minlength=rows) / len(ads)
        self._drawn = min(1.0, extra / rows)
        self._log_chances = (1 - (1 - self._drawn) * (1 - share) ** batch_size).log()

    def sample(self, clicked: Tensor) -> tuple[Tensor, Tensor]:
        """The ads, ascending, and the log of the chance that each had to be among them."""
        chosen = torch.rand_like(self._log_chances) < self._drawn
        ads = chosen.index_fill_(0, clicked, True).nonzero()[:, 0]
        return ads, self._log_chances[ads]


def train(
    network: Network,
    examples: Examples,
    planned: int,
    random: np.random.Generator,
    validation: Examples | None = None,
    after_round: Callable[[Progress], object] | None = None,
) -> Progress:
    """Train on `planned` examples or, with `validation`, until patience ends; then keep the best."""
    options, device = network.options, network.words.weight.device
    size = min(options.batch_size, max(_MIN_BATCH, len(examples) // _MIN_STEPS_IN_ROUND))
    ad_rows = len(network.decoders[0].biases.weight)
    clicked = torch.as_tensor(examples.ads, device=device)
    sampler = AdSampler(clicked, ad_rows, size, options.sampled_ads)
    optimiser = RmsProp(network.parameters())
    autocast = torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
    progress = Progress(planned=planned)
    best_loss, best_round, best_weights = math.inf, 0, None

    while (done := progress.examples) < planned:
        network.train()
        order = examples.shuffled(random)[: planned - done]
        total = torch.zeros((), device=device)
        for batch in examples.batches(order, size, device):
            with autocast:
                losses = negative_likelihood(network, batch, *sampler.sample(batch.ads))
            torch.autograd.backward(losses)
            pace = 1 - done / planned if options.anneal else 1.0
            optimiser.step(pace * options.learning_rate, pace * options.row_learning_rate)
            total += losses[-1].detach()
            done += len(batch.ads)
        network.eval()
        loss = total.item() / float(examples.weights[order].sum())
        if not math.isfinite(loss):
            raise DivergedError("The cLSTM's loss is not finite; lower its learning rates.")
        progress = Progress(progress.rounds + 1, done, planned, loss)
        if after_round is not None:
            after_round(progress)
        if validation is not None:
            if (loss := _full_loss(network, validation, ad_rows)) < best_loss:
                best_loss, best_round = loss, progress.rounds
                best_weights = copy.deepcopy(network.state_dict())
            elif progress.rounds - best_round >= options.patience:
                break
    if best_weights is not None:
        network.load_state_dict(best_weights)
    return progress


@torch.no_grad()
def _full_loss(network: Network, examples: Examples, ad_rows: int) -> float:
    device = network.words.weight.device
    ads = torch.arange(ad_rows, device=device)
    batches = examples.batches(np.arange(len(examples)), network.options.batch_size, device)
    return sum(negative_likelihood(network, batch, ads)[-1].item() for batch in batches)
