"""The examples of the producers' and consumers' pages, against one real worker."""

import json
import subprocess
import sys

from jsonschema import validate

from streams.broker.server import free_port
from streams.options import Topic
from streams.schemas import topic_schema
from tests.rig.cli import ROOT
from tests.rig.docs import code_blocks
from tests.rig.kafka import create_topic, latest, produce, topics


def python(*arguments, stdin=""):
    done = subprocess.run([sys.executable, *arguments], input=stdin, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_what_the_producers_send_reaches_the_consumers(live, broker, prefix):
    def run_example(page):
        [code] = code_blocks(page, "python")
        return python("-c", code.replace("localhost:9092", broker).replace("adtide.", prefix))

    http = f"127.0.0.1:{free_port()}"
    worker = live.worker("--role", "ingest", "--role", "ads", "--role", "http", "--http", http)
    worker.wait_until(lambda: {prefix + topic for topic in Topic} <= topics(broker))
    run_example("producers")
    assert run_example("consumers") == "['a4', 'a17']\n"

    python(ROOT / "examples" / "producer.py", broker, prefix)
    rankings = worker.wait_until(lambda: "DEFAULT" in (found := latest(broker, prefix + "rankings")) and found)
    for ranking in rankings.values():
        validate(ranking, topic_schema(Topic.RANKINGS))
    asked = "u1\tRunning  Shoes\nnever searched\n"
    served = python(ROOT / "examples" / "ad_server.py", broker, prefix, f"http://{http}", stdin=asked)
    assert served.splitlines() == ['["a4", "a17"]'] * 2


def test_the_field_mapping_reads_the_event_beside_it(live, broker, prefix):
    [settings], [event] = code_blocks("producers", "toml"), code_blocks("producers", "json")
    (live.folder / "adtide.toml").write_text(settings.replace("site.", prefix))
    create_topic(broker, prefix + "searches")
    produce(broker, prefix + "searches", [event])
    live.worker("--role", "ingest").wait_until(lambda: '"searches":1,' in live("status", "--json", status=None).stdout)


def test_the_answers_shown_fit_their_schemas():
    for topic, answer in zip((Topic.RANKINGS, Topic.KEYWORDS), code_blocks("consumers", "json"), strict=True):
        validate(json.loads(answer), topic_schema(topic))
