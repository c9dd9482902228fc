"""Ranks a log's held-out clicks by each method."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Protocol

import numpy as np
import polars as pl

from models import metrics
from models.ads.options import AdsOptions
from models.baselines.collaborative import CollaborativeFilter
from models.baselines.counts import CountBaseline
from models.baselines.hosvd import Hosvd
from models.clstm.model import Clstm
from models.clstm.options import PAPER, Kind
from models.metrics import Ranks
from streams.evaluation.blend import ScratchBlend, scratch_blend
from streams.evaluation.encodings import QueryMap, query_map
from streams.evaluation.holdout import Holdout, clicks_of, hold_out
from streams.evaluation.options import TOP, EvaluationOptions, Method, Split
from streams.evaluation.results import UNRANKED, Evaluation, slices

PRESENT = "present-ranker"

_ASKS_AT_ONCE = 4096
_KINDS: dict[Method, Kind] = {Method.LOCAL: "local", Method.GLOBAL: "global", Method.CLSTM: "composite"}
_NOTES = {
    "always": f"A clicked ad below place {TOP} counts as missed. ± is half a 95% confidence interval, over users.",
    "random": "A random split lets every method learn from the future, so its figures are higher than a live system's.",
    "live": "A live method ranks a part of the test clicks and then learns it; the others stay as they were.",
    "present": (
        "The present ranker is judged by where the clicked ad stood, on the {:,} clicks that tell. This flatters it: "
        "users can click only what it showed, and they favour its top slots whatever is in them. Another method earns "
        "nothing for a better ad that was never shown. Only an A/B test settles that comparison."
    ),
}


class Ranking(Protocol):
    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]: ...


_BASELINES: dict[Method, Callable[[pl.DataFrame], Ranking]] = {
    Method.CF_QUERY: partial(CollaborativeFilter, key="query"),
    Method.CF_USER: partial(CollaborativeFilter, key="user"),
    Method.HOSVD: Hosvd,
    Method.COUNTS: CountBaseline,
}


@dataclass(frozen=True)
class Outcome:
    """The figures, and what the plots need beside them."""

    evaluation: Evaluation
    ranks: dict[str, Ranks]
    weights: Ranks
    query_map: QueryMap | None


def evaluate_ads(
    events: pl.DataFrame, options: EvaluationOptions, ads: AdsOptions, announce: Callable[[str], None]
) -> Outcome:
    """`events` come from `holdout.prepared`. `announce` hears of each method as it starts."""
    holdout = hold_out(events, options)
    clicks = holdout.test_clicks
    ranks: dict[str, Ranks] = {}
    encodings = None
    for method in options.methods:
        announce(method)
        if method in _BASELINES:
            ranks[method] = _ranks(_BASELINES[method](holdout.learnt_clicks), clicks)
        elif method in _KINDS:
            network = _network(holdout, _KINDS[method], options, ads)
            ranks[method] = _ranks(network, clicks)
            encodings = query_map(network, clicks) if method is Method.CLSTM else encodings
        else:
            with scratch_blend(holdout.learnt, replace(ads, use_clstm=method is Method.BLEND)) as blend:
                ranks[method] = _ranks(blend, clicks)
                if options.live_steps:
                    ranks[f"{method}, live"] = _live_ranks(blend, holdout.held, options.live_steps)
        if method is Method.COUNTS and options.live_steps:
            ranks[f"{method}, live"] = _live_ranks(_LiveCounts(holdout.learnt), holdout.held, options.live_steps)

    notes = [_NOTES["always"]]
    notes += [_NOTES["random"]] if options.split is Split.RANDOM else []
    notes += [_NOTES["live"]] if options.live_steps else []
    if events["shown"].is_not_null().any() and (told := clicks.drop_nulls("position")["count"].sum()):
        places = clicks["position"].fill_null(UNRANKED).cast(pl.Int64).to_numpy()
        ranks[PRESENT] = np.where(places > TOP, 0, places)
        notes.append(_NOTES["present"].format(told))
    evaluation = Evaluation(options.split, int(holdout.learnt_clicks["count"].sum()), slices(holdout, ranks), notes)
    return Outcome(evaluation, ranks, clicks["count"].to_numpy(), encodings)


def _network(holdout: Holdout, kind: Kind, options: EvaluationOptions, ads: AdsOptions) -> Clstm:
    model = Clstm(replace(PAPER if options.paper else ads.clstm, kind=kind, device=ads.clstm.device, seed=options.seed))
    if options.paper:
        inner = hold_out(holdout.learnt, options)
        model.fit(inner.learnt_clicks, validation=inner.test_clicks)
    else:
        model.fit(holdout.learnt_clicks)
    return model


def _ranks(method: Ranking, clicks: pl.DataFrame) -> Ranks:
    rankings = (ranking for asks in clicks.iter_slices(_ASKS_AT_ONCE) for ranking in method.rank(asks, TOP))
    return metrics.ranks(rankings, clicks["ad"])


class _LiveCounts:
    def __init__(self, events: pl.DataFrame) -> None:
        self._clicks = clicks_of(events)
        self._counts = CountBaseline(self._clicks)

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        return self._counts.rank(asks, top)

    def learn(self, events: pl.DataFrame) -> None:
        self._clicks = pl.concat([self._clicks, clicks_of(events)])
        self._counts = CountBaseline(self._clicks)


def _live_ranks(method: ScratchBlend | _LiveCounts, events: pl.DataFrame, steps: int) -> Ranks:
    """Test, then train."""
    ranks = []
    for part in events.iter_slices(-(-len(events) // steps)):
        ranks.append(_ranks(method, clicks_of(part)))
        method.learn(part)
    return np.concatenate(ranks)
