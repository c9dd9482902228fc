import json
import re
import secrets

import pytest

from streams.simulator import Simulator, Sizes, to_json_lines
from tests.adtide.web.site import MARKUP, Site
from tests.rig import kafka
from tests.rig.cli import Cli


@pytest.fixture(scope="package")
def simulator():
    return Simulator(3, Sizes(markets=4, queries=1_500, users=300))


@pytest.fixture(scope="package")
def site(tmp_path_factory, broker, simulator):
    """A whole worker that has learnt simulated traffic, and some markup in every field that a user can fill."""
    prefix, brand = f"test-{secrets.token_hex(4)}.", simulator.world.rivals()[0][0]
    marked = [
        {"query": f"{brand} {MARKUP}", "user": f"u{number}", **click}
        for number in range(300)
        for click in ({}, {"ad": MARKUP})
    ]
    with Cli(tmp_path_factory.mktemp("site"), broker=broker, prefix=prefix, ads__use_clstm=False) as cli:
        log = cli.folder / "log.jsonl"
        log.write_bytes(to_json_lines(simulator.events(15_000)) + "\n".join(map(json.dumps, marked)).encode())
        cli("learn", log)
        served = Site(cli)
        kafka.produce(broker, f"{prefix}clicks", [MARKUP, {"query": "a secret query", "ad": "a1"}])

        def settled():
            metrics = served.get("/metrics").body
            assert b'adtide_state{state="ok"} 1' in metrics, served.worker.output()
            assert re.search(rb'adtide_freshness_seconds_count{topic="rankings"} [1-9]', metrics)
            return b'cause="broken-json"} 1' in metrics

        served.worker.wait_until(settled, every=0.5)
        yield served
        print(served.worker.output())
