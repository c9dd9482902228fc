from itertools import pairwise

import numpy as np
import pytest
import sqlalchemy as sa

from storage import catalogue, journal, outbox
from storage.catalogue import Listing
from storage.database import Database
from storage.outbox import Urgency
from streams.options import Topic
from streams.simulator import Simulator, Sizes
from tests.rig.kafka import latest, produce
from tests.streams.folding import frame, take_lease
from tests.streams.keywords.shop import BRANDS, Shop, searches, shoe_export


def postings(db):
    with db.read() as conn:
        return set(conn.execute(sa.text("SELECT * FROM keyword_postings")))


def watch(shop, **seeds):
    with shop.db.write() as conn:
        catalogue.watch(conn, seeds)


def published_until(shop, wait_until, condition):
    """The topic as a consumer would hold it, once it meets the condition."""
    topic = {}

    def met():
        topic.update(shop.publish())
        return condition(topic)

    wait_until(met)
    return topic


def test_watched_seeds_catalogue_keywords_and_busy_words_are_published_and_withdrawn(db):
    shop = Shop(db, published_words=2)
    watch(shop, hoka=True, zzz=True)
    with db.write() as conn:
        catalogue.put(conn, [Listing("a", "active", "", ["trail running shoes"]), Listing("b", "paused", "", ["uk"])])
    topic = shop.learn(shoe_export()).publish()
    busiest = [busy.term for busy in shop.suggester.seeds() if " " not in busy.term][:2]
    assert set(topic) == {"hoka", "zzz", "trail running shoes", *busiest}
    assert topic["hoka"].keywords == shop.suggester.suggest("hoka").keywords
    assert topic["zzz"].reason

    watch(shop, hoka=False)
    with db.write() as conn:
        catalogue.put(conn, [Listing("a", "withdrawn")])
    shop.restart(published_words=2)
    assert {seed for seed, answer in shop.publish().items() if answer is None} == {"hoka", "trail running shoes"}


@pytest.mark.parametrize("brand", ["nike", "hoka"])
def test_a_new_query_of_a_watched_seed_or_its_rival_is_due_without_waiting_for_a_round(shop, brand):
    shop.restart(published_words=0, top=100)
    watch(shop, nike=True)
    shop.learn(shoe_export()).publish()
    shop.feed(searches({f"{brand} running shoes sale for winter": 5_000})).learner.step()
    with shop.db.read() as conn:
        assert outbox.next_due(conn, Topic.KEYWORDS, Urgency.LIVE, 10)["key"].to_list() == ["nike"]
    (answer,) = shop.learner.answers(Topic.KEYWORDS, ["nike"])
    assert f"{brand} running shoes sale for winter" in [item.keyword for item in answer.keywords]
    assert shop.suggester.report().round == 1


def test_backfill_is_marked_as_history(shop):
    watch(shop, nike=True)
    shop.learn(shoe_export()).publish()
    shop.feed(frame(searches({"nike shoes of 1999": 50})).with_columns(backfill=True)).learner.step()
    with shop.db.read() as conn:
        assert outbox.next_due(conn, Topic.KEYWORDS, Urgency.LIVE, 10).is_empty()
        assert "nike" in outbox.next_due(conn, Topic.KEYWORDS, Urgency.HISTORY, 10)["key"]


def test_a_new_rival_reaches_the_published_lists_and_they_end_as_the_suggester_answers(shop, wait_until):
    shop.restart(published_words=4)
    watch(shop, nike=True)
    export = shoe_export()
    shop.learn([event for event in export if "hoka" not in event["query"]]).publish()
    shop.feed([event for event in export if "hoka" in event["query"]])

    def is_final(topic):
        fresh = {
            seed: answer.keywords == shop.suggester.suggest(seed).keywords for seed, answer in topic.items() if answer
        }
        return shop.suggester.report().round == 2 and {"nike", "asics"} <= set(fresh) and all(fresh.values())

    assert "hoka" in [item.term for item in published_until(shop, wait_until, is_final)["nike"].related[:5]]


def test_an_idle_learner_writes_nothing_even_after_a_restart(shop):
    shop.restart(published_words=0)
    shop.learn(shoe_export())
    shop.restart(published_words=0)
    shop.run()
    shop.db.write = None
    assert [shop.learner.step() for _ in range(3)] == [False] * 3
    shop.learner.settle()
    assert shop.suggester.report().round == 1


def test_topic_numbers_survive_a_restart_and_more_traffic(shop):
    simulator = Simulator(1)
    shop.learn(simulator.events(30_000))
    before = {topic.topic: set(topic.words) for topic in shop.suggester.topics()[:10]}
    shop.restart()
    shop.learn(simulator.events(500))
    after = {topic.topic: set(topic.words) for topic in shop.suggester.topics()}
    assert np.mean([len(words & after.get(topic, set())) / len(words) for topic, words in before.items()]) > 0.6
    report = shop.suggester.report()
    assert report.round == 2
    assert 50 < report.sweeps < 100


def test_a_corpus_fed_in_100_increments_ends_as_good_as_one_learnt_at_once(shop, tmp_path):
    simulator = Simulator(2, Sizes(markets=6, queries=1_500))
    events = simulator.events(4_000)
    for start, end in pairwise(np.linspace(0, events.height, 101, dtype=int).tolist()):
        shop.learn(events[start:end])
    at_once = Shop(Database.open(f"sqlite:///{tmp_path / 'at-once.db'}", create=True)).learn(events)

    def precision(learnt):
        groups = simulator.world.rivals()
        return np.mean([len(set(learnt.related(seed, 5)) & set(group)) / 5 for group in groups for seed in group])

    assert shop.suggester.report().round == 100
    assert precision(shop) >= precision(at_once) - 0.05 > 0.8
    assert shop.suggester.report().log_likelihood >= 1.02 * at_once.suggester.report().log_likelihood
    assert postings(shop.db) == postings(at_once.db)
    at_once.db.close()


def test_a_learner_that_was_away_too_long_rebuilds_even_if_it_dies_on_the_way(db, tmp_path, caplog):
    caplog.set_level("INFO")
    export = shoe_export()
    shop = Shop(db).learn(export[:300])
    shop.feed(export)
    take_lease(db, "keywords")
    with db.write() as conn:
        conn.execute(sa.text("UPDATE leases SET expires = 0 WHERE name = 'keywords'"))
        journal.trim(conn, 0)
    shop.restart()
    shop.learner.step()
    assert "rebuilds from the graph" in caplog.text
    shop.restart()
    shop.feed(export[:100]).run()

    whole = Shop(Database.open(f"sqlite:///{tmp_path / 'whole.db'}", create=True)).learn(
        export[:300] + export + export[:100]
    )
    assert postings(db) == postings(whole.db)
    assert set(shop.related("nike", 5)) == set(BRANDS[1:])
    whole.db.close()


def test_changed_settings_take_effect_without_new_traffic(shop):
    shop.learn(shoe_export())
    shop.restart(topics=0)
    shop.run()
    assert shop.suggester.topics() == []
    assert {item.topic for item in shop.keywords("nike").values()} == {None}
    assert set(shop.related("nike", 5)) == set(BRANDS[1:])


@pytest.mark.parametrize(
    "counts", [{"?": 3}, {"a": 1}, {"a a a": 3}, {"a b": 1, "a": 1}, {"w " * 100: 5, "z" * 1_400: 5}]
)
def test_a_corpus_with_next_to_nothing_in_it_is_learnt(shop, counts):
    shop.learn(searches(counts))
    assert shop.suggester.report().round == 1
    assert set(shop.learn(shoe_export()).related("nike", 5)) == set(BRANDS[1:])


def test_a_worker_publishes_a_watched_seeds_list_and_its_changes(live, broker, prefix):
    worker = live.worker("--role", "ingest", "--role", "keywords")
    worker.wait_for_log("lease on keywords")
    produce(broker, f"{prefix}queries", shoe_export())
    produce(broker, f"{prefix}seeds", [{}], keys=["New Balance"])

    def listed(part, name):
        return [item[name] for item in latest(broker, f"{prefix}keywords").get("new balance", {}).get(part, ())]

    worker.wait_until(lambda: set(listed("related", "term")[:5]) == set(BRANDS[:-1]))
    produce(broker, f"{prefix}queries", searches({"new balance trainers sale for winter": 5_000}))
    worker.wait_until(lambda: "new balance trainers sale for winter" in listed("keywords", "keyword"))
