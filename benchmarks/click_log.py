"""The clicks that the ad benchmarks run on."""

from pathlib import Path

import polars as pl

from adtide.reading import read_logs
from models import metrics
from streams.evaluation.holdout import prepared
from streams.evaluation.options import EvaluationOptions
from streams.logs.options import ReadOptions
from streams.simulator import Simulator


def click_log(path: Path | None) -> pl.DataFrame:
    """A log's events in time order, or simulated ones."""
    if path is None:
        return Simulator(novelty=0.2).events(50_000)
    batches = (chunk.events for chunk in read_logs([path], ReadOptions()))
    return prepared(batches, EvaluationOptions())[0]


def mrr(rankings: list[list[str]], clicks: pl.DataFrame) -> float:
    return float(metrics.reciprocal(metrics.ranks(rankings, clicks["ad"])).mean())
