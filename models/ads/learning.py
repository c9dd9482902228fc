"""One step of learning: rank a sample of the events, count them all, then teach the models what was ranked."""

import numpy as np
import polars as pl

from models.ads import contexts, tallies
from models.ads.blender import Blender, Lessons
from models.ads.calibrator import Calibrator
from models.ads.candidates import Candidates
from models.ads.counts import Counts
from models.ads.options import AdsOptions
from models.ads.positions import Positions
from models.ads.quality import Quality
from models.ads.rates import RateFeatures, usual_rate
from models.ads.rows import Floats, Ints, Kind, ad_keys, keys_for
from models.ads.scorer import Scorer
from models.ads.silence import Silence
from models.ads.traffic import Traffic
from models.ads.weights import KEY, SHOWINGS_LAPSE, Weights

_ALWAYS_SAMPLED = 256
_MOST_SAMPLED = 768
_HEAVIEST_LESSON = 5.0


class Learning:
    """It changes only the scorer's shelf. What it holds beside that is lost at no cost but a few lessons."""

    def __init__(self, scorer: Scorer, options: AdsOptions) -> None:
        self._scorer = scorer
        learnt = scorer.weights()
        self.counts = Counts(scorer.shelf, options.half_life)
        self.quality = Quality()
        self._blender = Blender(learnt.blend, learnt.steps, options.seed)
        self._calibrator = Calibrator(learnt.rates, options.seed)
        self._positions = Positions(learnt.looks)
        self._silence = Silence()
        self.random = np.random.default_rng([abs(options.seed), learnt.steps, learnt.now])

    @property
    def now(self) -> int:
        return self._scorer.weights().now

    def learn(self, events: pl.DataFrame, *, teach: bool = True) -> pl.DataFrame:
        """Takes what `traffic.timed` gives. Returns the clicks, each with its `weight` as a lesson."""
        learnt = self._scorer.weights()
        clicks, showings = Traffic.of(events)
        columns = clicks.columns
        showings = self._admit(showings, clicks, learnt)
        if clicks.is_empty() and showings.is_empty():
            return clicks.with_columns(weight=pl.lit(0, pl.Float32))
        shown_from = int(showings["at"].to_numpy().min(initial=learnt.shown_from))
        learnt = learnt._replace(shown_from=shown_from, shown_at=_latest(showings, learnt.shown_at))
        rated = pl.col("fresh") & pl.col("at").is_between(shown_from - SHOWINGS_LAPSE, learnt.shown_at + SHOWINGS_LAPSE)
        clicks = clicks.with_columns(rated=rated, position=pl.when(rated).then("position"))
        clicks, showings = (part.with_columns(self._positions.looked(part["position"])) for part in (clicks, showings))

        some_clicks, some_showings = (self._sample(part, teach and clicks.height > 0) for part in (clicks, showings))
        sample = pl.concat([clicks[some_clicks], showings[some_showings]], how="diagonal_relaxed")
        found = self.find(sample) if sample.height else None
        credit = self.counts.add(clicks, showings)
        lesson_weights: Floats = np.minimum(credit / clicks["looked"].to_numpy(), _HEAVIEST_LESSON)
        if showings.height or clicks["rated"].any():
            self._positions.learn(clicks.with_columns(count=credit), showings)
        if found is not None:
            hits = credit * clicks["rated"].to_numpy()
            seen = showings["count"].to_numpy() * showings["looked"].to_numpy()
            amounts = np.concatenate([_scaled(hits, some_clicks), _scaled(seen, some_showings)])
            self._teach(found, ad_keys(sample["ad"]), lesson_weights[some_clicks], amounts, clicks.height)
        live_at = _latest(clicks.filter(backfill=False), learnt.live_at)
        unrated_at = _latest(clicks.filter(rated=False), learnt.unrated_at)
        self._store(learnt._replace(now=_latest(clicks, learnt.now), live_at=live_at, unrated_at=unrated_at))
        return clicks.select(columns).with_columns(weight=pl.Series(lesson_weights, dtype=pl.Float32))

    def find(self, events: pl.DataFrame) -> Candidates:
        return self._scorer.finder.find(events["user"].to_list(), events["query"].to_list(), self.now)

    def fit(self, lessons: Lessons) -> None:
        self._blender.fit(lessons)
        self._store(self._scorer.weights())

    def _admit(self, showings: pl.DataFrame, clicks: pl.DataFrame, learnt: Weights) -> pl.DataFrame:
        """The showings to count now. A log's clicks may come in a later file, so only live ones wait for theirs.

        One whose click may have been counted without it would pass for a failure, and is left out.
        """
        live = self._silence.admit(showings.filter(backfill=False), clicks, learnt.now, self._usual_rate())
        return pl.concat([showings.filter("backfill"), live]).filter("fresh", pl.col("at") >= learnt.unrated_at)

    def _sample(self, events: pl.DataFrame, wanted: bool) -> Ints:
        """All of a small batch. Batches grow with the load, and then the share falls."""
        fresh = np.flatnonzero(events["fresh"].to_numpy() & wanted)
        size = min(len(fresh), _ALWAYS_SAMPLED + len(fresh) // 8, _MOST_SAMPLED)
        return self.random.choice(fresh, size, replace=False)

    def _teach(self, found: Candidates, ads: Ints, lesson_weights: Floats, amounts: Floats, among: int) -> None:
        """The sample's clicks come before its showings."""
        clicks, learnt = len(lesson_weights), self._scorer.weights()
        scores = learnt.blend.log_shares(found)
        if learnt.rated:
            rates = RateFeatures.of(found, scores)
            asks, columns = np.nonzero(found.ads == ads[:, None])
            amounts = amounts[asks] * np.where(asks < clicks, 1, rates.usual[asks, 0])
            if len(ads) > clicks:  # clicks without their showings would raise every rate
                self._calibrator.learn_many(rates.features[asks, columns], asks < clicks, amounts)
            scores = rates.chances(learnt.rates) * found.real
        self.quality.update(found.ads[:clicks], found.evidence[:clicks], scores[:clicks], ads[:clicks], among)
        self._blender.learn_many(Lessons.of(found, ads[:clicks], lesson_weights, self.random))

    def _usual_rate(self) -> float:
        row = self._scorer.shelf.fetch(keys_for(np.array([contexts.EVERYTHING]), Kind.POPULAR).tolist())[0]
        totals = np.frombuffer(row, tallies.ENTRY)[:1]
        return float(usual_rate(totals["hits"], totals["seen"])[0]) if totals["seen"].any() else 0.0

    def _store(self, learnt: Weights) -> None:
        learnt = learnt._replace(blend=self._blender.blend, steps=self._blender.steps)
        learnt = learnt._replace(rates=self._calibrator.weights, looks=self._positions.looks)
        self._scorer.shelf.put({KEY: learnt.to_row()})


def _latest(events: pl.DataFrame, so_far: int) -> int:
    return int(events["at"].to_numpy().max(initial=so_far))


def _scaled(amounts: Floats, sample: Ints) -> Floats:
    """The sample's amounts, raised to stand for the whole."""
    part = amounts[sample]
    return np.asarray(part * (amounts.sum() / (part.sum() or 1)))
