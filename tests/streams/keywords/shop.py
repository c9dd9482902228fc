"""A keywords learner on a database, fed through the real fold, and small corpora with a known truth."""

import random

import polars as pl

from models.keywords.options import KeywordOptions
from storage import outbox
from storage.outbox import Urgency
from streams.keywords.learner import KeywordsLearner
from streams.keywords.suggester import Suggester
from streams.options import Topic
from tests.streams.folding import feed, new_fold, take_lease

BRANDS = ("nike", "asics", "brooks", "hoka", "saucony", "new balance")


class Shop:
    def __init__(self, db, **options):
        self.db, self.fold = db, new_fold(db)
        self.restart(**options)

    def restart(self, **options):
        self.suggester = Suggester(self.db, KeywordOptions(**options))
        self.learner = KeywordsLearner(self.db, take_lease(self.db, "keywords"), KeywordOptions(**options))

    def feed(self, events):
        feed(self.db, self.fold, events)
        return self

    def learn(self, events):
        self.feed(events).learner.settle()
        return self

    def run(self):
        while self.learner.step():
            pass

    def publish(self):
        self.run()
        return self.send_due()

    def send_due(self):
        """Does what the worker does between steps, and returns the answers by key."""
        with self.db.write() as conn:
            due = outbox.next_due(conn, Topic.KEYWORDS, Urgency.REFRESH, 10_000)
        answers = dict(zip(due["key"], self.learner.answers(Topic.KEYWORDS, due["key"].to_list()), strict=True))
        with self.db.write() as conn:
            withdrawn = pl.Series([answer is None for answer in answers.values()], dtype=pl.Boolean)
            outbox.clear(conn, Topic.KEYWORDS, due.with_columns(withdrawn=withdrawn))
            self.learner.note_sent(conn, Topic.KEYWORDS, answers)
        return answers

    def keywords(self, seed, **limits):
        return {item.keyword: item for item in self.suggester.suggest(seed, **limits).keywords}

    def related(self, seed, top=20):
        return [item.term for item in self.suggester.suggest(seed, top=top).related]


def searches(counts):
    return [{"query": query, "count": count} for query, count in counts.items()]


def shoe_export(size=800):
    """One market's search terms: nearly every query is about running shoes."""
    rng = random.Random(1)
    kinds = ("trail", "road", "waterproof", "cushioned", "wide", "lightweight", "black", "white")
    openers = ("best", "cheap", "buy", "discount", "womens", "mens")
    wearers = ("men", "women", "kids", "beginners", "flat feet", "marathon", "winter", "heavy runners")
    closers = ("sale", "review", "near me", "outlet", "size 10", "size 8", "uk", "clearance")

    def maybe(chance, words):
        return [rng.choice(words)] if rng.random() < chance else []

    counts = {}
    while len(counts) < size:
        product = "running shoes" if rng.random() < 0.85 else rng.choice(("trainers", "sneakers"))
        ending = [f"for {rng.choice(wearers)}"] if rng.random() < 0.3 else maybe(0.4, closers)
        query = " ".join([*maybe(0.3, openers), *maybe(0.6, BRANDS), *maybe(0.4, kinds), product, *ending])
        counts[query] = int(rng.paretovariate(0.8)) + 1
    return searches(counts)
