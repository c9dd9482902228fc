"""The main job: events in on a real broker, answers out, through a crash."""

import json

from streams.simulator import Simulator, Sizes, to_json
from tests.rig import kafka


def test_events_become_rankings_and_keyword_lists_and_learning_goes_on_after_a_crash(live, db_url, broker, prefix):
    live.settings["db"] = db_url
    simulator = Simulator(3, Sizes(markets=3, queries=600, users=300))
    seed, *rivals = simulator.world.rivals()[0]
    worker = live.worker()
    worker.wait_for_log("Running")
    events = [json.loads(line) for line in to_json(simulator.events(6_000))]
    for topic, clicks in (("queries", False), ("clicks", True)):
        kafka.produce(broker, prefix + topic, [event for event in events if ("ad" in event) == clicks])
    kafka.produce(broker, f"{prefix}seeds", [{}], keys=[seed.upper()])

    def published(topic):
        return kafka.latest(broker, prefix + topic)

    clicked = {event["query"] for event in events if "ad" in event}
    worker.wait_until(lambda: published("rankings").keys() == clicked | {"DEFAULT"})
    worker.wait_until(
        lambda: {item["term"] for item in published("keywords").get(seed, {}).get("related", ())} & set(rivals)
    )
    query = simulator.world.queries[0]
    before = published("rankings")[query]

    worker.kill()
    newcomer = [{"query": query, "ad": "newcomer", "user": f"fan-{n}"} for n in range(1_000)]
    kafka.produce(broker, f"{prefix}clicks", newcomer)
    worker = live.worker()
    worker.wait_until(lambda: published("rankings")[query]["ads"][0]["ad"] == "newcomer")
    after = published("rankings")[query]
    assert after["version"] > before["version"]
    assert before["ads"][0]["ad"] in [ad["ad"] for ad in after["ads"]]

    worker.wait_until(lambda: live.json("lag", status=None)["state"] == "ok")
    assert live.json("status")["clicks"] == len(events) - 6_000 + len(newcomer)
    assert live.json("tail", "rankings", "--key", query.upper(), "--latest")["query"] == query
    assert "no record with this key" in live("tail", "rankings", "--key", "never asked").stderr
    assert "follows the prefix" in live("replay", "-", "--prefix", "other.", stdin="tent", status=1).stderr
    assert live("tail", f"{prefix}keywords", "--key", seed, "--limit", 1).stdout.startswith(f"{seed}: ")
    assert worker.terminate() == 0
