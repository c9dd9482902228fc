"""A search site for tests: events go through the real fold to the learner, and due answers land in dictionaries."""

import time
from dataclasses import replace

import numpy as np
import polars as pl

from models.ads.asks import Ask
from models.ads.options import AdsOptions
from models.clstm.options import ClstmOptions
from storage import catalogue, journal, outbox
from storage.catalogue import Listing
from storage.outbox import Urgency
from streams.ads.learner import AdsLearner
from streams.ads.ranker import Ranker
from streams.ads.trainer import Trainer
from streams.options import Topic
from streams.simulator import Sizes
from tests.streams.folding import feed, new_fold, take_lease

SMALL = Sizes(markets=2, brands=6, queries=80, users=400)
TINY_CLSTM = ClstmOptions(embedding_size=16, cell_size=16, fit_rounds=6, tune_rounds=6)
NOW = 1_750_000_000


def clicks(query, ad, users=1, ts=NOW, name="u"):
    """One click by each of so many users."""
    return [{"query": query, "ad": ad, "user": f"{name}{ad}{number}", "ts": ts} for number in range(users)]


class Site:
    def __init__(self, db, **options):
        self.db = db
        self.options = replace(AdsOptions(clstm=TINY_CLSTM), **options)
        self.fold = new_fold(db)
        self.topics = {Topic.RANKINGS: {}, Topic.USER_RANKINGS: {}}
        self.rankings, self.user_rankings = self.topics.values()
        self.restart()

    def restart(self):
        lease = take_lease(self.db, "ads")
        with self.db.write() as conn:
            journal.follow(conn, "ads")
        self.learner = AdsLearner(self.db, lease, self.options)
        self.trainer = Trainer(self.db, take_lease(self.db, "trainer"), self.options)
        self.ranker = Ranker(self.db, self.options)

    def learn(self, *batches):
        for events in batches:
            feed(self.db, self.fold, events)
            self.catch_up()

    def catch_up(self):
        while self.learner.step():
            pass

    def list(self, *listings):
        with self.db.write() as conn:
            catalogue.put(conn, [Listing(*listing) for listing in listings])

    def rank(self, query, user=None, candidates=None, top=None):
        self.ranker.refresh()
        return self.ranker.rank([Ask(query, user, candidates)], top)[0]

    def ads(self, *ask, **more):
        return [ranked.ad for ranked in self.rank(*ask, **more).ads]

    def show(self, searches):
        """A ranker for the simulator."""
        self.ranker.refresh()
        rankings = self.ranker.rank([Ask(query) for query in searches["query"]])
        return [[ranked.ad for ranked in ranking.ads] for ranking in rankings]

    def publish(self, least=Urgency.REFRESH):
        """Returns the keys that were sent."""
        sent = []
        for topic, held in self.topics.items():
            with self.db.read() as conn:
                due = outbox.next_due(conn, topic, least, 100_000)
            answers = self.learner.answers(topic, due["key"].to_list())
            held.update(zip(due["key"], answers, strict=True))
            with self.db.write() as conn:
                withdrawn = pl.Series([answer is None for answer in answers], dtype=pl.Boolean)
                outbox.clear(conn, topic, due.with_columns(withdrawn=withdrawn))
                self.learner.note_sent(conn, topic, dict(zip(due["key"], answers, strict=True)))
            sent.extend(due["key"])
        return sent


def predicted_and_true(site, world, queries=30):
    pairs = [
        (ranked.p_click, true)
        for query in world.queries[:queries]
        for ads in [site.rank(query, candidates=world.best_ads(query)).ads]
        for ranked, true in zip(ads, world.p_click(query, [ranked.ad for ranked in ads]), strict=True)
    ]
    return np.array(pairs).T


def pass_time(monkeypatch, seconds):
    wall, monotonic = time.time, time.monotonic
    monkeypatch.setattr(time, "time", lambda: wall() + seconds)
    monkeypatch.setattr(time, "monotonic", lambda: monotonic() + seconds)
