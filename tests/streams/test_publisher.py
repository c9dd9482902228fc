import json
import time

import msgspec
import pytest

from models.answers import KeywordList
from storage import graph, outbox
from storage.leases import LeaseLostError
from storage.outbox import Urgency
from streams.kafka import publisher
from streams.kafka.cluster import Cluster
from streams.kafka.topics import ensure_topics
from streams.options import StreamOptions, Topic
from tests.rig import kafka
from tests.streams.folding import take_lease


class Lists:
    """A learner whose answers the test sets."""

    topics = (Topic.KEYWORDS,)
    keys_at_once = 500

    def __init__(self, **reasons):
        self.reasons = reasons

    def step(self):
        return False

    def answers(self, topic, keys):
        return [self.reasons[key] and KeywordList(key, [], [], reason=self.reasons[key]) for key in keys]

    def note_sent(self, conn, topic, sent):
        pass


@pytest.fixture
def publishing(db, broker, prefix):
    cluster, made = Cluster(broker, prefix), []
    ensure_topics(cluster, StreamOptions(partitions=1), [Topic.KEYWORDS, Topic.RANKINGS])

    def make(learner, **options):
        made.append(publisher.Publishing(learner, db, take_lease(db, "keywords"), cluster, StreamOptions(**options)))
        return made[-1]

    yield make
    for each in made:
        each.close()


@pytest.fixture
def sent(broker, prefix):
    def records():
        return [(r.key.decode(), r.value and json.loads(r.value)) for r in kafka.read(broker, f"{prefix}keywords")]

    return records


def mark(db, keys, urgency=Urgency.LIVE):
    with db.write() as conn:
        outbox.mark(conn, Topic.KEYWORDS, keys, urgency)


def due(db):
    with db.read() as conn:
        return sum(waiting.keys for waiting in outbox.waiting(conn, Topic.KEYWORDS).values())


def test_a_marked_key_is_sent_with_a_rising_version_even_if_the_clock_falls(
    db, publishing, sent, monkeypatch, wait_until
):
    duty = publishing(Lists(a="kept", b=None))
    mark(db, ["a", "b"])
    duty.step()
    monkeypatch.setattr(outbox.time, "time_ns", lambda: 0)
    mark(db, ["a"])
    duty.step()
    records = wait_until(lambda: len(found := sent()) == 3 and found)
    first, second = (value["version"] for key, value in records if key == "a")
    assert second > first
    assert ("b", None) in records
    assert due(db) == 0


def test_a_key_that_is_marked_while_it_is_being_sent_stays_due(db, publishing):
    class Interrupted(Lists):
        def answers(self, topic, keys):
            mark(db, keys)
            return super().answers(topic, keys)

    mark(db, ["a"])
    publishing(Interrupted(a="old")).step()
    assert due(db) == 1


def test_a_holder_that_wakes_up_in_mid_send_cannot_overwrite_its_successor(db, publishing, sent, wait_until):
    frozen = publishing(Lists(a="stale"))
    frozen.step()
    producer = frozen._producer
    begin = producer.begin_transaction

    def taken_over():  # after its last check of the lease
        publishing(Lists(a="fresh")).step()
        begin()

    producer.begin_transaction = taken_over
    mark(db, ["a"])
    frozen.step()
    frozen._retry_at = 0
    with pytest.raises(LeaseLostError):
        frozen.step()
    assert [value["reason"] for _, value in wait_until(sent)] == ["fresh"]


def test_a_failing_topic_does_not_hold_up_the_one_before_it(db, publishing, sent, monkeypatch, wait_until):
    monkeypatch.setattr(publisher, "_RETRY_SECONDS", 0)
    monkeypatch.setattr(Lists, "topics", (Topic.KEYWORDS, Topic.RANKINGS))
    duty = publishing(Lists(a="x", b="x" * (2 << 20)))  # more than a producer takes
    mark(db, ["a"])
    with db.write() as conn:
        outbox.mark(conn, Topic.RANKINGS, ["b"])
    duty.step()
    duty.step()
    assert due(db) == 0
    assert [key for key, _ in wait_until(sent)] == ["a"]


def test_history_waits_for_the_backfill_to_pause_and_live_answers_do_not(db, publishing, monkeypatch):
    monkeypatch.setattr(publisher, "_BACKFILL_PAUSE", 3600)
    duty = publishing(Lists(old="x", new="x"))
    with db.write() as conn:
        graph.save_totals(conn, msgspec.structs.replace(graph.Totals(), last_backfill=publisher.time.time()))
    mark(db, ["old"], Urgency.HISTORY)
    mark(db, ["new"])
    duty.step()
    assert due(db) == 1
    monkeypatch.setattr(publisher, "_BACKFILL_PAUSE", 0)
    duty.step()
    assert due(db) == 0


def test_a_learner_that_is_behind_gets_back_the_time_that_publishing_ran_over(db, publishing):
    class Slow(Lists):
        behind = True

        def step(self):
            return self.behind

        def answers(self, topic, keys):
            time.sleep(1)
            return super().answers(topic, keys)

    duty = publishing(learner := Slow(a="x", b="x"))
    mark(db, ["a"])
    duty.step()
    mark(db, ["b"])
    duty.step()
    assert due(db) == 1
    learner.behind = False
    duty.step()
    assert due(db) == 0


def test_history_is_not_held_for_ever_behind_live_answers(db, publishing, monkeypatch):
    monkeypatch.setattr(Lists, "step", lambda _: True)
    duty = publishing(Lists(old="x", live="x"))
    with db.write() as conn:
        outbox.mark(conn, Topic.KEYWORDS, ["old"], Urgency.HISTORY, since=time.time() - 3_600)
    mark(db, ["live"])
    duty.step()
    assert due(db) == 0


def test_a_refresh_keeps_to_its_rate(db, publishing):
    duty = publishing(Lists(**dict.fromkeys("abcde", "x")), refresh_rate=0.001)
    mark(db, list("abcde"), Urgency.REFRESH)
    duty.step()
    duty.step()
    assert due(db) == 4
