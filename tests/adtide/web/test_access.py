import socket
from base64 import b64encode

import pytest

from adtide.web.access import Access, names_loopback
from models.errors import UserError
from streams.simulator import to_json_lines
from tests.adtide.web.site import Site

TOKEN, KEY_PASSWORD = "token-0f3c9a71", "key-password-77d1"


@pytest.mark.parametrize("address", ["8080x", "127.0.0.1", "127.0.0.1:70000", "127.0.0.1:-1", "http://127.0.0.1:80"])
def test_a_malformed_address_is_refused(address):
    with pytest.raises(UserError, match="HOST:PORT"):
        Access.checked(address, None)


def test_a_bad_address_is_refused_before_anything_starts(cli):
    assert "ADTIDE_TOKEN" in cli("run", "--http", "0.0.0.0:0", token=" ", status=1).stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in cli("run", http=f"127.0.0.1:{taken.getsockname()[1]}", status=1).stderr
    assert "--http" in cli("run", "--role", "http", status=1).stderr
    assert not cli.home.exists()


@pytest.mark.parametrize(
    ("host", "local"),
    [
        *((host, True) for host in ("localhost", "LOCALHOST:80", "127.0.0.1:8080", "[::1]:8080")),
        *((host, False) for host in ("", "example.test", "localhost.example.test", "127.0.0.1.example.test", "[::1")),
    ],
)
def test_only_loopbacks_own_names_pass_for_it(host, local):
    assert names_loopback(host) is local


def test_without_a_token_another_host_header_is_refused(site):
    assert site.get("/v1/ads", {"Host": "example.test"}, query="tent").problem == (403, "wrong-host")


def test_a_token_guards_the_answers_which_outlast_the_database_and_no_secret_shows(
    live, postgres, postgres_url, simulator
):
    live.settings |= {"db": postgres_url, "kafka__key_password": KEY_PASSWORD, "ads__use_clstm": False}
    (live.folder / "log.jsonl").write_bytes(to_json_lines(simulator.events(3_000)))
    live("learn", "log.jsonl")
    site = Site(live, "--role", "ingest", token=TOKEN)
    wrong = ("", "Bearer", "Bearer wrong", TOKEN, "Basic !", "Bearer caf\xe9")
    for path in ("/", "/metrics", "/v1/ads", "/dashboard/details"):
        assert {site.get(path, {"Authorization": given}).problem for given in wrong} == {(401, "unauthorized")}
    assert site.get("/", {"Authorization": f"Basic {b64encode(f'me:{TOKEN}'.encode()).decode()}"}).status == 200

    def answers():
        ranking = site.get("/v1/ads", query=simulator.world.queries[0], user="u1").json
        return ranking["ads"], site.get("/v1/keywords", seed=simulator.world.rivals()[0][0]).json.get("keywords")

    before = site.worker.wait_until(lambda: all(first := answers()) and first == answers() and first)
    shown = [live("status").stdout, live("lag", "--json", status=None).stdout]
    with postgres.frozen():
        assert site.get("/v1/ads", query="not seen either").json["ads"]
        assert answers() == before
        assert site.get("/v1/keywords", seed="never asked").problem == (503, "database-away")
    postgres.kill()
    site.worker.wait_for_log("Answering from memory. Cannot")
    assert answers() == before
    assert site.get("/v1/ads", query="never seen").json["ads"]
    assert site.get("/v1/keywords", seed="never asked").problem == (503, "database-away")
    assert [site.get(path, {}).status for path in ("/healthz", "/readyz")] == [200, 200]
    site.worker.wait_until(lambda: b"\nadtide_database_up 0.0" in site.get("/metrics").body)
    site.worker.wait_until(lambda: b"adtide_ingest_lag" not in site.get("/metrics").body)

    shown += [live("lag", status=1).stderr, site.worker.output(), site.get("/dashboard/now").body.decode()]
    shown += [" ".join(child.cmdline()) for child in site.worker.children()]
    assert [secret for secret in (TOKEN, KEY_PASSWORD, postgres.password) if secret in "".join(shown)] == []
    postgres.start()
    site.worker.wait_until(lambda: site.get("/v1/keywords", seed="never asked").status == 200)
