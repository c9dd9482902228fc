"""What must hold after the faults. Each check yields the problems that it finds, in words."""

import json
from contextlib import closing

import pytest
from kafka import KafkaConsumer, TopicPartition

from storage import dead_letters, outbox
from storage.ads import reports
from tests.campaign.deployment import PATIENCE
from tests.streams.folding import views

OUTPUTS = ("rankings", "user-rankings", "keywords")
_STAMPS = ("version", "updated")


class Follower:
    """A topic, as a consumer that reads uncommitted records has it."""

    def __init__(self, deployment, topic):
        self.topic, self.latest, self.records, self.fallen = topic, {}, 0, 0
        self._broker, self._name = deployment.broker.address, deployment.cli.settings["prefix"] + topic
        self._offsets, self._versions = {}, {}

    def read(self):
        """The records since the last call."""
        with closing(KafkaConsumer(bootstrap_servers=self._broker, fetch_max_wait_ms=20)) as consumer:
            partitions = [TopicPartition(self._name, number) for number in consumer.partitions_for_topic(self._name)]
            consumer.assign(partitions)
            for partition in partitions:
                consumer.seek(partition, self._offsets.get(partition, 0))
            ends = consumer.end_offsets(partitions)
            while any(consumer.position(partition) < end for partition, end in ends.items()):
                for records in consumer.poll(100, max_records=10_000).values():
                    yield from records
            self._offsets = {partition: consumer.position(partition) for partition in partitions}

    def update(self):
        for record in self.read():
            key = record.key.decode()
            self.records += 1
            if record.value is None:
                self.latest.pop(key, None)
                continue
            self.latest[key] = answer = json.loads(record.value)
            self.fallen += answer["version"] < self._versions.get(key, 0)
            self._versions[key] = answer["version"]


def check_graph(deployment):
    found = views(deployment.db)
    for view, expected in deployment.load.oracle.views().items():
        if wrong := [key for key in expected.keys() | found[view].keys() if found[view].get(key) != expected.get(key)]:
            excess = sum(found[view].values()) - expected.total()
            yield f"{view} differs from the oracle in {len(wrong):,} rows, by {excess:+,} in all"
    status, expected = deployment.cli.json("status"), deployment.load.oracle.views()
    for total, view in (("searches", "query_volumes"), ("clicks", "query_clicks")):
        if status[total] != expected[view].total():
            yield f"`status` has {status[total]:,} {total}, and the oracle {expected[view].total():,}"


def check_dead_letters(deployment):
    def are_sent():
        with deployment.db.read() as conn:
            return not dead_letters.unpublished(conn, 1)

    deployment.expect(are_sent, "the dead letters to be sent")
    headers = (dict(record.headers) for record in Follower(deployment, "dead-letters").read())
    found = {(told["topic"].decode(), *(int(told[n]) for n in ("partition", "offset", "line"))) for told in headers}
    refused = deployment.load.oracle.refused
    if found != refused:
        yield f"dead-letters lacks {len(refused - found)} refused events, and holds {len(found - refused)} sound ones"
    if (total := deployment.cli.json("status")["dead_letters"]) != len(refused):
        yield f"`status` has {total} dead letters, and the oracle {len(refused)}"


def check_answers(deployment, followers):
    """The learners go on refreshing for a while after the last event, so a difference counts only if it lasts."""
    problems = []

    def agree():
        with deployment.db.read() as conn:
            if reports.read(conn).refreshing or any(outbox.first_due(conn, topic) for topic in OUTPUTS):
                problems[:] = ["the background refresh does not end"]
                return False
        for follower in followers:
            follower.update()
        problems[:] = [problem for follower in followers for problem in _differences(deployment, follower)]
        return not problems

    deployment.wait(agree, 2 * PATIENCE)
    yield from problems
    for follower in followers:
        if follower.fallen:
            yield f"`version` fell {follower.fallen:,} times on {follower.topic}"


def check_exits(deployment):
    if deployment.exits[0]:
        yield f"{deployment.exits[0]} workers ended by themselves with status 0"
    for worker in deployment.workers:
        worker.process.terminate()
    if statuses := [status for worker in deployment.workers if (status := worker.wait(60))]:
        yield f"workers that were asked to stop ended with {statuses}"


def _differences(deployment, follower):
    published = follower.latest
    if not published:
        yield f"{follower.topic} is empty"
        return
    if follower.topic == "rankings":
        clicked = {query for query, _ in deployment.load.oracle.views()["query_clicks"]}
        if missing := clicked - published.keys():
            yield f"{len(missing):,} clicked queries have no ranking"
        published = {key: answer for key, answer in published.items() if key != "DEFAULT"}
    if follower.topic == "keywords":
        command, asks = "keywords", list(published)
    else:
        command, asks = (
            "ads",
            [json.dumps({"query": each["query"], "user": each["user"]}) for each in published.values()],
        )
    lines = deployment.cli(command, "--batch", "-", "--json", stdin="\n".join(asks)).stdout.splitlines()
    pairs = zip(published.values(), map(json.loads, lines), strict=True)
    if stale := [(old, new) for old, new in pairs if not _agree(old, new)]:
        example = " against ".join(json.dumps(_content(answer))[:300] for answer in stale[0])
        yield f"{len(stale):,} of {len(published):,} keys on {follower.topic} are stale, such as {example}"


def _agree(old, new):
    """A score's last digits depend on the batch that it is computed in, so ads that all but tie may change places."""
    if "ads" not in old:
        return _content(old) == _content(new)
    before, now = ({ad["ad"]: ad["score"] for ad in answer["ads"]} for answer in (old, new))
    both = list(before.keys() & now.keys())
    return (old["basis"], old["model"]) == (new["basis"], new["model"]) and (
        [*before.values(), *map(before.get, both)]
        == pytest.approx([*now.values(), *map(now.get, both)], rel=2e-3, abs=2e-4)
    )


def _content(answer):
    return {name: value for name, value in answer.items() if name not in _STAMPS}
