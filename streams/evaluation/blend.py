"""The blend as users get it: the real fold, learner, trainer and ranker, on a scratch database."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import polars as pl

from models.ads.asks import CheckedAsk
from models.ads.options import AdsOptions
from models.keywords.options import KeywordOptions
from storage.database import Database
from streams.ads.ranker import Ranker
from streams.duties import ADS, TRAINER, Duties
from streams.duty import Duty
from streams.evaluation.scratch import learn, scratch_database
from streams.options import StreamOptions
from streams.tenure import Tenure


class ScratchBlend:
    def __init__(self, db: Database, duties: Duties, followers: list[Duty]) -> None:
        self._db, self._duties, self._followers = db, duties, followers
        self._ranker = Ranker(db, duties.ads, strict=True)

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        self._ranker.refresh()
        rankings = self._ranker.rank([CheckedAsk(*ask) for ask in asks.select("query", "user").iter_rows()], top)
        return [[ranked.ad for ranked in ranking.ads] for ranking in rankings]

    def learn(self, events: pl.DataFrame) -> None:
        """Takes the events as the worker would."""
        learn(self._db, self._duties, [], events)
        for follower in self._followers:
            while follower.step():
                pass


@contextmanager
def scratch_blend(events: pl.DataFrame, options: AdsOptions) -> Iterator[ScratchBlend]:
    """The blend after `adtide learn` on the events."""
    # With no wait between fine-tunes, the clicks alone decide when one starts, and not this machine's speed.
    duties = Duties(StreamOptions(), replace(options, fine_tune_seconds=math.ulp(0)), KeywordOptions())
    with scratch_database() as db, ExitStack() as stack:
        learn(db, duties, [ADS], events)
        followers = []
        for name in (ADS, TRAINER):
            tenure = Tenure.take(db, name)
            assert tenure is not None
            followers.append(duties.duty(db, stack.enter_context(closing(tenure)).lease))
        yield ScratchBlend(db, duties, followers)
