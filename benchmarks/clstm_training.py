"""The cLSTM against a plain torch one at the paper's sizes: time to 98% of the plain one's best validation MRR.

python -m benchmarks.clstm_training [LOG]
"""

import argparse
import dataclasses
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
import torch

from adtide.output import note, print_table
from benchmarks.click_log import click_log, mrr
from benchmarks.plain_clstm import PlainClstm
from models.clstm.model import Clstm
from models.clstm.options import PAPER, ClstmOptions
from streams.evaluation.holdout import clicks_of
from streams.evaluation.options import TOP

SHARE_OF_BEST = 0.98
AT_PAPER_SIZES = ClstmOptions(embedding_size=PAPER.embedding_size, cell_size=PAPER.cell_size, balance=PAPER.balance)


class Point(NamedTuple):
    seconds: float
    mrr: float


class Curve:
    """Validation MRR after each round, against the processor time spent training."""

    def __init__(self, name: str, validation: pl.DataFrame) -> None:
        self.name, self.points = name, list[Point]()
        self._validation, self._start = validation, time.process_time()

    def add(self, rank: Callable[[pl.DataFrame, int], list[list[str]]]) -> None:
        paused = time.process_time()
        self.points.append(Point(paused - self._start, mrr(rank(self._validation, TOP), self._validation)))
        note(f"{self.name}: {self.points[-1].seconds:.1f} s, MRR {self.points[-1].mrr:.3f}")
        self._start += time.process_time() - paused

    @property
    def best(self) -> Point:
        return max(self.points, key=lambda point: point.mrr)

    def seconds_to(self, target: float) -> float | None:
        return next((point.seconds for point in self.points if point.mrr >= target), None)


def plain(clicks: pl.DataFrame, validation: pl.DataFrame, learning_rate: float, batch_size: int) -> Curve:
    torch.manual_seed(0)
    curve = Curve("nn.LSTM, full softmax", validation)
    model = PlainClstm(clicks, learning_rate)
    inputs, ads = model.inputs(clicks), torch.from_numpy(model.ads.rows(clicks["ad"]))
    while not curve.points or curve.best in curve.points[-PAPER.patience :]:
        model.train_round(inputs, ads, batch_size)
        curve.add(model.rank)
    return curve


def ours(name: str, clicks: pl.DataFrame, validation: pl.DataFrame, options: ClstmOptions) -> Curve:
    curve = Curve(name, validation)
    model = Clstm(dataclasses.replace(options, device="cpu"))
    model.fit(clicks, after_round=lambda _: curve.add(model.rank))
    return curve


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="?", help="a click log; simulated traffic by default")
    parser.add_argument("--clicks", type=int, default=12_000, help="how many of its first clicks; a sixth validates")
    parser.add_argument("--learning-rate", type=float, default=0.001, help="the plain network's")
    parser.add_argument("--batch-size", type=int, default=256, help="the plain network's")
    arguments = parser.parse_args()
    torch.set_num_threads(1)

    clicks = clicks_of(click_log(arguments.log)).head(arguments.clicks)
    clicks, validation = clicks[: len(clicks) * 5 // 6], clicks[len(clicks) * 5 // 6 :]
    peer = plain(clicks, validation, arguments.learning_rate, arguments.batch_size)
    curves = [
        peer,
        ours("adtide at the paper's sizes", clicks, validation, AT_PAPER_SIZES),
        ours("adtide, the paper's preset", clicks, validation, dataclasses.replace(PAPER, fit_rounds=12)),
        ours("adtide, defaults", clicks, validation, ClstmOptions()),
    ]
    target = SHARE_OF_BEST * peer.best.mrr
    times = [curve.seconds_to(target) for curve in curves]
    print_table(
        ["Network", "Best MRR", "Seconds a round", f"Seconds to {target:.3f}", "Times faster"],
        [
            [c.name, c.best.mrr, c.points[-1].seconds / len(c.points), took, took and times[0] and times[0] / took]
            for c, took in zip(curves, times, strict=True)
        ],
        title=f"{len(clicks):,} clicks to learn and {len(validation):,} to validate, on one core",
    )


if __name__ == "__main__":
    main()
