import random
from collections import Counter

import pytest
import sqlalchemy as sa

from models.keywords.corpus import usable
from storage import bulk, journal, schema
from storage.keywords import index
from streams.keywords import filing, learner
from tests.streams.folding import take_lease
from tests.streams.keywords.shop import Shop, searches

RARE = searches({f"tent {number}": 1 for number in range(600)})


def filed(db):
    with db.read() as conn:
        return index.tally(conn, index.Search("tent", "", 1, 1)).queries


@pytest.mark.parametrize("seed", range(4))
def test_the_index_holds_each_query_once_under_each_word_whatever_the_batches_and_restarts(db, monkeypatch, seed):
    monkeypatch.setattr(filing, "_FEW", 2 * seed)
    rng, shop = random.Random(seed), Shop(db, topics=0)
    searches, clicks = Counter(), Counter()
    for _ in range(25):
        events = []
        for _ in range(8):
            query, count = " ".join(rng.choices("abcdefg"[: 3 + seed], k=rng.randint(1, 3))), rng.choice((1, 1, 2, 40))
            is_click = rng.random() < 0.4  # a first search then lowers the volume of a query known from clicks
            events.append({"query": query, "count": count} | ({"ad": "x"} if is_click else {}))
            (clicks if is_click else searches)[query] += count
        shop.feed(events)
        if rng.random() < 0.5:
            monkeypatch.setattr(learner, "_EVENTS_AT_ONCE", rng.choice((1, 20, 1_000)))
            shop.learner.step()
        if rng.random() < 0.2:
            shop.restart(topics=0)
    shop.learner.settle()
    volumes = {query: searches[query] or clicks[query] for query in searches + clicks}
    expected = {(word, (volume - 1).bit_length(), query) for query, volume in volumes.items() for word in query.split()}
    with db.read() as conn:
        assert set(conn.execute(sa.text("SELECT word, tier, query FROM keyword_postings"))) == expected
        found = index.busiest(conn, index.Search("a", "", min_words=1, min_searches=1), 5)
    tiers = sorted((tier for word, tier, _ in expected if word == "a"), reverse=True)
    assert sorted(((row.volume - 1).bit_length() for row in found), reverse=True) == tiers[:5]


def test_a_query_that_a_rebuild_filed_ahead_of_the_journal_leaves_that_tier(db):
    shop = Shop(db, topics=0).feed(searches({"old": 1}))
    keeper = filing.Filing(db, take_lease(db, "keywords"), min_searches=3)
    keeper.start_over()
    shop.feed(searches({"new": 4}))
    keeper.rebuild(usable(next(bulk.scan(db, schema.queries))))
    shop.feed(searches({"new": 40}))
    with db.read() as conn:
        batches = journal.read(conn, keeper.cursor)
    keeper.follow(usable(batches.queries), batches.last)
    with db.read() as conn:
        assert set(conn.execute(sa.text("SELECT word, tier FROM keyword_postings"))) == {("old", 0), ("new", 6)}


def test_under_heavy_traffic_a_listable_query_is_filed_at_once_and_rare_ones_with_the_round(db):
    shop = Shop(db, topics=0).feed(RARE + searches({"big red tent": 3}))
    shop.learner.step()
    assert filed(db) == 1
    shop.run()
    assert filed(db) == 601


def test_too_many_waiting_queries_are_filed_at_once(db, monkeypatch):
    monkeypatch.setattr(filing, "_MOST_WAITING", 599)
    Shop(db, topics=0).feed(RARE).learner.step()
    assert filed(db) == 600


def test_learn_rebuilds_if_the_journal_has_lost_the_queries_that_waited(db, monkeypatch):
    shop = Shop(db, topics=0).feed(RARE)
    with monkeypatch.context() as patch:
        patch.setattr(filing.Filing, "complete", lambda _: None)  # as if it were killed just after its round
        shop.learner.settle()
    with db.write() as conn:
        journal.trim(conn, 0)
    assert filed(db) == 0
    shop.restart(topics=0)
    shop.learner.settle()
    assert filed(db) == 600
