"""Learning a log in one go: it is played in blocks, and the blend is fitted on clicks that nothing had learnt yet.

Rankings are used for a while after they are made, so each click is ranked as things stood a random while before it.
"""

import copy
import logging
from collections.abc import Iterator

import numpy as np
import polars as pl

from models.ads.blender import Lessons
from models.ads.candidates import Finder, Voice
from models.ads.learning import Learning
from models.ads.options import AdsOptions
from models.ads.rows import ad_keys
from models.ads.traffic import clicks_of, trusted
from models.clstm.model import Clstm, DivergedError

log = logging.getLogger(__name__)

_BLOCKS = 100
_SMALLEST_BLOCK = 50
_FIRST_LESSON = 0.4
_LONGEST_LAG = 0.2
_MOST_LESSONS = 100_000
_ANONYMOUS = 0.05
_TRAINED_AT = (0.55, 0.7, 0.85)
"""The shares of the log after which the cLSTM learns, before it learns the whole."""
_CALIBRATED_AT = 0.85
"""A log with showings is streamed from here, so that `p_click` is calibrated to the fitted blend."""


class Rehearsal:
    def __init__(self, learning: Learning, finder: Finder, options: AdsOptions, older: pl.DataFrame | None) -> None:
        """The cLSTM is trained only if `older`, a sample of earlier clicks, is given."""
        self._learning, self._finder, self._options, self._older = learning, finder, options, older
        self.model: Clstm | None = None
        """The cLSTM that was trained, if any."""

    def play(self, events: pl.DataFrame) -> pl.DataFrame:
        """Takes and returns what `Learning.learn` does."""
        events = events.with_row_index("row_number")
        clicks = clicks_of(events)
        blocks = max(1, min(_BLOCKS, clicks.height // _SMALLEST_BLOCK))
        streamed_from = int(blocks * _CALIBRATED_AT) if events["shown"].list.len().sum() else blocks
        trained_at = {int(blocks * share) for share in _TRAINED_AT}
        size = -(-events.height // blocks)
        ranked = self._schedule(clicks, size, blocks, streamed_from)
        lessons: list[Lessons] = []
        counted: list[pl.DataFrame] = []
        for block in range(blocks):
            if counted and block in trained_at:
                self._train(pl.concat(counted))
            if block == streamed_from:
                self._fit(lessons, counted)
            if block < streamed_from:
                lessons += self._lessons(ranked.filter(block=block))
            counted.append(self._learning.learn(events.slice(block * size, size), teach=block >= streamed_from))
        self._fit(lessons, counted)
        self._train(clicks := pl.concat(counted))
        return clicks

    def _schedule(self, clicks: pl.DataFrame, size: int, blocks: int, end: int) -> pl.DataFrame:
        """The clicks that become lessons, each with its `number` and the `block` before which it is ranked."""
        random, first = self._learning.random, int(blocks * _FIRST_LESSON)
        own = pl.col("row_number") / size
        chosen = clicks.with_row_index("number").filter("fresh", own >= first, own < end)
        chosen = chosen.sample(min(chosen.height, _MOST_LESSONS), seed=int(random.integers(2**32)))
        lag = pl.Series(random.random(chosen.height) ** 2 * _LONGEST_LAG * blocks)
        named = pl.Series(random.random(chosen.height) >= _ANONYMOUS)
        return chosen.with_columns(block=(own - lag).clip(first).cast(pl.Int64), user=pl.when(named).then("user"))

    def _lessons(self, clicks: pl.DataFrame) -> Iterator[Lessons]:
        """A click's weight is known only once it is counted; until then its number stands in."""
        for part in clicks.iter_slices(256):
            numbers = part["number"].to_numpy().astype(np.float32)
            yield Lessons.of(self._learning.find(part), ad_keys(part["ad"]), numbers, self._learning.random)

    def _fit(self, lessons: list[Lessons], counted: list[pl.DataFrame]) -> None:
        if lessons:
            joined = Lessons.joined(lessons)
            lessons.clear()
            weights = pl.concat(counted)["weight"].to_numpy()
            self._learning.fit(joined._replace(weights=weights[joined.weights.astype(np.int64)]))

    def _train(self, clicks: pl.DataFrame) -> None:
        options, voice = self._options, self._finder.voice
        clicks = trusted(clicks).filter("fresh")
        if self._older is None or clicks.height < options.judging_clicks:
            return
        clicks = pl.concat([self._older, clicks.select(self._older.columns)], how="vertical_relaxed")
        model = Clstm(options.clstm) if voice is None else copy.copy(voice.model)
        try:
            if voice is None:
                model.fit(clicks)
            else:
                model.fine_tune(clicks, options.clstm.fit_examples // 4)
        except DivergedError:
            log.warning("The cLSTM diverged, and stays as it was.")
        else:
            self.model, self._finder.voice = model, Voice(model, 0)
