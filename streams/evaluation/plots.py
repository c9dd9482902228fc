"""The report's plots. They hold no text from the log."""

import io
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from models.metrics import Ranks, reciprocal
from streams.evaluation.encodings import QueryMap
from streams.evaluation.options import CUTOFFS, TOP
from streams.evaluation.results import UNRANKED, Slice

_PERIODS = 10
_MARKERS = "osD^vPX<>*hp"


def accuracy_curves(everything: Slice) -> bytes:
    axes = _axes("Ads shown, k", "Accuracy at k")
    for number, row in enumerate(everything.rows):
        axes.plot(CUTOFFS, list(row.accuracy.values()), label=row.method, **_style(number))
    axes.set(xticks=CUTOFFS, ylim=(0, 1.02))
    return _svg(axes)


def mrr_by_slice(slices: list[Slice]) -> bytes:
    axes = _axes("", f"MRR@{TOP}")
    methods = [row.method for row in slices[0].rows]
    for number, method in enumerate(methods):
        found = [(at, row) for at, part in enumerate(slices) for row in part.rows if row.method == method]
        places = [at + 0.8 * ((number + 0.5) / len(methods) - 0.5) for at, _ in found]
        margins = [row.mrr_margin or 0 for _, row in found]
        axes.errorbar(places, [row.mrr for _, row in found], margins, label=method, linestyle="", **_style(number))
    axes.set(xticks=range(len(slices)), xticklabels=[part.name for part in slices], ylim=(0, 1.02))
    return _svg(axes)


def mrr_over_time(ranks: Mapping[str, Ranks], weights: Ranks) -> bytes:
    axes = _axes("Tenth of the test clicks, in time order", f"MRR@{TOP}")
    periods = np.arange(len(weights)) * _PERIODS // len(weights)
    for number, (method, places) in enumerate(ranks.items()):
        judged = weights * (places != UNRANKED)
        sums, clicks = np.bincount(periods, judged * reciprocal(places)), np.bincount(periods, judged)
        filled = np.flatnonzero(clicks)
        axes.plot(filled + 1, sums[filled] / clicks[filled], label=method, **_style(number))
    axes.set(xticks=range(1, _PERIODS + 1))
    return _svg(axes)


def encodings(query_map: QueryMap) -> bytes:
    axes = _axes("First principal axis", "Second principal axis")
    for number, points in enumerate(query_map.points):
        axes.plot(*points.T, label=f"Ad {number + 1}", linestyle="", alpha=0.8, **_style(number))
    return _svg(axes)


def _style(number: int) -> dict[str, Any]:
    """Colours and markers repeat at different lengths, so no two series look alike."""
    return {"color": colormaps["tab10"](number % 10), "marker": _MARKERS[number % len(_MARKERS)], "markersize": 5}


def _axes(x_label: str, y_label: str) -> Axes:
    axes = Figure(figsize=(9, 4.5), layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    return axes


def _svg(axes: Axes) -> bytes:
    axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    figure, image = axes.figure, io.BytesIO()
    assert isinstance(figure, Figure)
    figure.savefig(image, format="svg", metadata={"Date": None, "Creator": None})
    return image.getvalue()
