"""Maximises equation 11's likelihood by mini-batch RMSProp, over a sampled softmax."""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from models.clstm import rmsprop
from models.clstm.examples import Batch, Examples
from models.clstm.network import Network
from models.clstm.options import ClstmOptions
from models.clstm.vocabulary import Floats, Rows
from models.clstm.weights import SQUARES, Weights
from models.errors import UserError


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
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def negative_likelihoods(network: Network, batch: Batch, ads: Tensor, log_chances: Tensor) -> dict[str, Tensor]:
    """Equation 11, negated, for each head, with the softmax taken over a sample of the ads (ascending).

    Taking off the log of each ad's chance to be in the sample leaves the optimum where the full softmax has it.
    """
    clicked = torch.searchsorted(ads, network.tensor(batch.ads))
    own = {"l": network.tensor(batch.inputs.queries), "g": torch.arange(len(clicked), device=network.device)}
    weights = network.tensor(batch.weights)
    return {
        head: -(network.decode(head, h, ads, -log_chances)[own[head], clicked] * weights).sum()
        for head, h in network.encode(batch.inputs).items()
    }


class AdSampler:
    """Chooses the ads of a step's softmax: the batch's own, and a draw of the rest."""

    def __init__(self, clicked: Rows, ad_rows: int, batch_size: int, extra: int) -> None:
        share = np.bincount(clicked, minlength=ad_rows) / len(clicked)
        self._drawn = min(1.0, extra / ad_rows)
        self._log_chances = np.log1p(-(1 - self._drawn) * (1 - share) ** batch_size).astype(np.float32)

    def sample(self, clicked: Rows, random: np.random.Generator) -> tuple[Rows, Floats]:
        """The ads, ascending, and the log of the chance that each had to be among them."""
        chosen = random.random(len(self._log_chances)) < self._drawn
        chosen[clicked] = True
        return np.flatnonzero(chosen), self._log_chances[chosen]


def rounds(
    weights: Weights, options: ClstmOptions, examples: Examples, planned: int, random: np.random.Generator
) -> Iterator[tuple[Weights, int]]:
    """Trains on `planned` examples. After each pass, yields the new weights and the examples done so far."""
    device = training_device(options)
    network = Network(weights, options, device)
    learnt = [(weight, network.w[name + SQUARES]) for name, weight in network.w.items() if weight.requires_grad]
    sampler = AdSampler(examples.ads, len(weights[f"b_{options.heads[0]}"]), options.batch_size, options.sampled_ads)
    autocast = torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device))
    done = 0
    while done < planned:
        torch.manual_seed(random.integers(2**63))
        for batch in examples.batches(examples.shuffled(random)[: planned - done], options.batch_size):
            ads, log_chances = sampler.sample(batch.ads, random)
            with autocast:
                losses = negative_likelihoods(network, batch, network.tensor(ads), network.tensor(log_chances))
            torch.autograd.backward(list(losses.values()))
            pace = 1 - done / planned if options.anneal else 1.0
            for weight, squares in learnt:
                rmsprop.step(weight, squares, options, pace)
            done += len(batch.ads)
        yield network.weights(), done
