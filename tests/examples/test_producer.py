import json

from jsonschema import validate

from examples.producer import Tracker
from streams.options import Topic
from streams.schemas import topic_schema
from tests.rig.kafka import create_topic, read


def test_what_it_sends_fits_the_schemas(broker, prefix):
    for topic in ("queries", "clicks"):
        create_topic(broker, prefix + topic)
    tracker = Tracker(broker, prefix)
    tracker.click(tracker.search("shoes", None, ["a", "b"]), "shoes", None, "b", 2)
    tracker.close()

    [search], [click] = ([json.loads(r.value) for r in read(broker, prefix + name)] for name in ("queries", "clicks"))
    validate(search, topic_schema(Topic.QUERIES))
    validate(click, topic_schema(Topic.CLICKS))
    assert click["query_id"] == search["id"] != click["id"]
    assert tracker.failures == 0


def test_it_notices_a_refusal_by_the_broker_and_a_missing_topic(broker, prefix):
    create_topic(broker, prefix + "queries", configs={"max.message.bytes": "20"})
    tracker = Tracker(broker, prefix)
    tracker.click(tracker.search("shoes", None, []), "shoes", None, "a", 1)
    tracker.close()
    assert tracker.failures == 2
