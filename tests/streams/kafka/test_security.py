import re
import shlex
from contextlib import closing

import pytest
import trustme

from adtide.settings import Settings
from models.errors import UserError
from streams.kafka.cluster import Cluster, Security
from streams.simulator import Simulator, to_json_lines
from tests.rig.cli import ROOT
from tests.rig.docs import code_blocks
from tests.rig.kafka import create_topic, latest, produce, read, tool
from tests.rig.secured import KEY_PASSWORD, PASSWORD, USER, SecuredBroker

SEARCHES = 600


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """The topics and ACLs of docs/security.md and no others, and some traffic."""
    with SecuredBroker(tmp_path_factory.mktemp("secured")) as broker:
        manual = (ROOT / "docs" / "security.md").read_text()
        for topic, policy in re.findall(r"^\| `(adtide\.\S+)` \| \w+ \| `(\S+)`", manual, re.MULTILINE):
            create_topic(broker.address, topic, configs={"cleanup.policy": policy})
        [script] = code_blocks("security", "sh")
        for line in script.replace("\\\n", "").replace("$BROKER", broker.address).splitlines():
            tool("AclCommand", *shlex.split(line)[1:])

        events = Simulator().events(SEARCHES)
        searches, clicks = (events.filter(mask) for mask in (events["ad"].is_null(), events["ad"].is_not_null()))
        produce(broker.address, "adtide.queries", [to_json_lines(searches), b"{broken"])
        produce(broker.address, "adtide.clicks", [to_json_lines(clicks)])
        produce(broker.address, "adtide.seeds", [{}], keys=["camera"])
        yield broker
        broker.kill()


def way_in(secured, name):
    """A listener, and the settings that it lets in."""
    tls, login = {"ca_file": secured.ca_file}, {"username": USER, "password": PASSWORD}
    identity = {"cert_file": secured.cert_file, "key_file": secured.key_file, "key_password": KEY_PASSWORD}
    listener, settings = {
        "tls": ("TLS", tls),
        "mutual": ("MUTUAL", tls | identity),
        "plain": ("SASL_TLS", tls | login | {"mechanism": "PLAIN"}),
        "scram": ("SASL_TLS", tls | login | {"mechanism": "SCRAM-SHA-512"}),
        "scram-without-tls": ("SASL", login | {"mechanism": "SCRAM-SHA-256", "tls": False}),
    }[name]
    return secured.listeners[listener], settings


def point(cli, secured, name):
    address, settings = way_in(secured, name)
    cli.settings |= {"broker": address} | {f"kafka__{key}": value for key, value in settings.items()}


def ingested(cli):
    return f'"searches":{SEARCHES},' in cli("status", "--json", status=None).stdout


def test_every_role_works_with_the_documented_settings_and_least_acls_and_shows_no_secret(secured, cli):
    (cli.folder / "adtide.toml").write_text(code_blocks("security", "toml")[0])
    (cli.folder / "ca.pem").symlink_to(secured.ca_file)
    cli.settings |= {"broker": secured.listeners["SASL_TLS"], "kafka__password": PASSWORD}
    worker = cli.worker()
    worker.wait_until(lambda: "DEFAULT" in latest(secured.address, "adtide.rankings"), every=0.5)
    worker.wait_until(lambda: "camera" in latest(secured.address, "adtide.keywords"), every=0.5)
    worker.wait_until(lambda: read(secured.address, "adtide.dead-letters"), every=0.5)
    worker.wait_until(lambda: cli("lag", status=None).returncode == 0)

    command_lines = [word for child in worker.children() for word in child.cmdline()]
    assert worker.terminate() == 0
    assert PASSWORD not in " ".join([*command_lines, worker.output(), cli("status").stdout])
    assert '"level": "error"' not in worker.output()


@pytest.mark.parametrize("name", ["mutual", "plain"])
def test_the_worker_ingests_with_other_credentials(secured, cli, name):
    point(cli, secured, name)
    worker = cli.worker("--role", "ingest")
    worker.wait_for_log("refused events went to")
    worker.wait_until(lambda: ingested(cli))
    assert worker.terminate() == 0


@pytest.mark.parametrize("name", ["tls", "mutual", "plain", "scram", "scram-without-tls"])
def test_each_way_in_is_let_in(secured, name):
    address, settings = way_in(secured, name)
    with closing(Cluster(address, security=Security(**settings)).admin()) as admin:
        assert "adtide.queries" in admin.list_topics()


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("plain", {"password": "wrong-5d2b"}, "Authentication failed"),
        ("scram", {"password": "wrong-5d2b"}, "Authentication failed"),
        ("mutual", {"cert_file": None, "key_file": None}, "CERTIFICATE"),
        ("mutual", {"key_password": "wrong-5d2b"}, "key_password"),
        ("tls", {"ca_file": "stranger.pem"}, "certificate verify failed"),
        ("scram-without-tls", {"tls": None}, "Handshake failed"),  # a password goes over TLS unless told otherwise
    ],
)
def test_a_refusal_names_its_cause_and_no_secret(secured, name, change, cause, tmp_path, monkeypatch, wait_until):
    monkeypatch.chdir(tmp_path)
    trustme.CA().cert_pem.write_to_path("stranger.pem")
    address, settings = way_in(secured, name)

    def refused_for_the_cause():  # a busy machine may use up the short time-out before the broker answers
        with pytest.raises(UserError) as refusal:
            Cluster(address, security=Security(**settings | change)).admin(bootstrap_timeout_ms=500)
        assert cause in str(refusal.value)
        return str(refusal.value)

    assert "wrong-5d2b" not in wait_until(refused_for_the_cause, timeout=30)


def test_a_prefix_outside_the_acls_stops_the_worker_and_names_what_was_denied(secured, cli):
    point(cli, secured, "scram")
    refusal = cli("run", prefix="other.", status=1).stderr
    assert "ACLs" in refusal
    assert re.search(r"other\.(ingest|queries)", refusal)


def test_without_the_right_to_create_a_missing_topic_is_named(secured, cli):
    grant = "--add --allow-principal User:adtide --operation Read --topic unmade. --group unmade."
    tool("AclCommand", "--bootstrap-server", secured.address, *grant.split(), "--resource-pattern-type=prefixed")
    point(cli, secured, "scram")
    assert "unmade.rankings with cleanup.policy=compact" in cli("run", prefix="unmade.", status=1).stderr


@pytest.mark.parametrize(
    "half",
    [
        {"kafka__password": PASSWORD},
        {"kafka__mechanism": "PLAIN", "kafka__username": USER},
        {"kafka__key_file": "key.pem"},
        {"kafka__tls": False, "kafka__ca_file": "ca.pem"},
    ],
)
def test_half_a_setting_is_refused(half, monkeypatch):
    for name, value in half.items():
        monkeypatch.setenv(f"ADTIDE_{name.upper()}", str(value))
    with pytest.raises(UserError, match="kafka") as refusal:
        Settings.load()
    assert PASSWORD not in str(refusal.value)
