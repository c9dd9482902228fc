import threading
from contextlib import closing

import polars as pl
import pytest
from kafka import KafkaConsumer, OffsetAndMetadata

from models.errors import UserError
from models.events import conform
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.options import StreamOptions, Topic, TopicOptions
from streams.replay import sender as module
from streams.replay.sender import sending
from tests.rig.kafka import create_topic, read

EVENTS = conform(pl.DataFrame({"query": ["wok"] * 10, "source": "file", "row": range(10)}))


def send(cluster, turns, notify=print):
    with sending(cluster, StreamOptions(), backfill=True, notify=notify) as sender:
        for _ in range(turns):
            sender.send(EVENTS)
            sender.await_deliveries()


@pytest.fixture(autouse=True)
def _two_turns_ahead(monkeypatch):
    monkeypatch.setattr(module, "AHEAD", 2 * len(EVENTS))
    monkeypatch.setattr(module, "_POLLS_BEFORE_NOTICE", 2)


def test_without_a_worker_everything_is_sent(broker, prefix):
    send(Cluster(broker, prefix), 5)
    assert len(read(broker, prefix + "queries")) == 5


def test_replay_waits_for_a_group_with_members_until_its_offsets_move_or_it_leaves(broker, prefix, wait_until):
    cluster, notices = Cluster(broker, prefix), []
    topic = cluster.name(Topic.QUERIES)
    create_topic(broker, topic)
    replay = threading.Thread(target=send, args=(cluster, 9, notices.append), daemon=True)
    with closing(
        KafkaConsumer(topic, bootstrap_servers=broker, group_id=cluster.group, enable_auto_commit=False)
    ) as member:
        wait_until(lambda: member.partitions_for_topic(topic))  # or it would join with nothing to assign
        [partition] = wait_until(lambda: member.poll(500) is None or member.assignment())
        replay.start()
        wait_until(lambda: notices)
        assert len(read(broker, topic)) == 2
        member.commit({partition: OffsetAndMetadata(1, "", -1)})
        wait_until(lambda: len(notices) == 2)
        assert len(read(broker, topic)) == 3
    replay.join(60)
    assert len(read(broker, topic)) == 9


def test_a_record_that_kafka_refuses_is_an_error(broker, prefix):
    create_topic(broker, prefix + "queries", configs={"max.message.bytes": "100"})
    with pytest.raises(BrokerAwayError, match="MessageSizeTooLarge"):
        send(Cluster(broker, prefix), 1)


def test_the_topics_of_other_programs_are_never_written_to(broker, prefix):
    theirs = prefix + "theirs"
    create_topic(broker, theirs)
    with pytest.raises(UserError, match="adtide learn"):
        send(Cluster(broker, prefix, topics={Topic.QUERIES: TopicOptions(theirs)}), 1)
    assert read(broker, theirs) == []
