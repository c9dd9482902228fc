import json
import re
import signal
from urllib.request import urlopen

import pytest

from streams.broker import running_broker
from tests.rig.waiting import runs


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """Where the demo puts its temporary home."""
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    return tmp_path / "scratch"


def test_it_shows_a_ranking_follow_a_shift_and_a_keyword_list_and_then_leaves_nothing(cli, scratch, wait_until):
    real = cli.folder / "real.db"
    demo = cli.start("demo", "--json", home=None, db=f"sqlite:///{real}")
    demo.wait_for_log("Demand shifts")
    family = demo.children()
    assert demo.wait() == 0

    first, keywords, shifted = (json.loads(line) for line in demo.output().splitlines() if line.startswith("{"))
    assert first["query"] == shifted["query"]
    assert first["ads"][0]["ad"] != shifted["ads"][0]["ad"]
    assert first["version"] < shifted["version"]
    assert keywords["related"]
    assert keywords["keywords"]
    wait_until(lambda: not any(map(runs, family)))
    assert not list(scratch.glob("adtide-*"))
    assert not real.exists()


def test_with_keep_it_serves_the_dashboard_until_ctrl_c(cli, wait_until):
    demo = cli.start("demo", "--keep")
    [address] = demo.wait_until(lambda: re.findall(r"http://\S+", demo.output()))
    with urlopen(address) as page:
        assert page.headers.get_content_type() == "text/html"
    assert running_broker(cli.home)

    family = demo.children()
    assert demo.terminate(signal.SIGINT) == 0
    wait_until(lambda: not any(map(runs, family)))
    assert "Traceback" not in demo.output()


def test_it_refuses_a_home_that_holds_anything(cli):
    cli.home.mkdir()
    (cli.home / "adtide.db").touch()
    assert "not empty" in cli("demo", status=1).stderr
