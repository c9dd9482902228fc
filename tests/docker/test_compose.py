"""What can be checked of docker/ without an engine: its commands and files, run on this machine's loopback."""

import json
import os
import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, suppress
from urllib.request import urlopen

import pytest
import yaml
from kafka import KafkaAdminClient
from kafka.admin import ConfigResource, ConfigResourceType

from streams.broker.server import free_port
from streams.tether import Tethered
from tests.rig.cli import ROOT
from tests.rig.programs import require

DOCKER = ROOT / "docker"
SERVICES = yaml.safe_load((DOCKER / "compose.yml").read_text())["services"]
SECRETS = {"ADTIDE_TOKEN": "a-token-for-this-test-0123456789", "POSTGRES_PASSWORD": "unused"}


def test_compose_accepts_the_file_only_with_its_secrets(tmp_path):
    command = [require("docker-compose"), "--file", shutil.copy(DOCKER / "compose.yml", tmp_path), "config"]
    accepted = subprocess.run(command, env=os.environ | SECRETS, capture_output=True, text=True)
    assert accepted.returncode == 0, accepted.stderr
    assert subprocess.run(command, capture_output=True).returncode != 0


@pytest.mark.parametrize("name", SERVICES)
def test_each_service_has_a_health_check_and_a_volume_and_stays_on_loopback(name):
    assert {"healthcheck", "volumes"} <= SERVICES[name].keys()
    assert all(port.startswith("127.0.0.1:") for port in SERVICES[name].get("ports", []))


def test_kafka_knows_every_setting_that_it_is_given(broker):
    with closing(KafkaAdminClient(bootstrap_servers=broker)) as admin:
        known = admin.describe_configs([ConfigResource(ConfigResourceType.BROKER, "1")], config_filter="all")
    given = {name.removeprefix("KAFKA_").lower().replace("_", ".") for name in SERVICES["kafka"]["environment"]}
    assert given <= known["broker"]["1"].keys()


def test_the_worker_is_healthy_and_prometheus_scrapes_it(live, postgres, postgres_url, tmp_path, monkeypatch):
    require("prometheus")
    http, prometheus = f"127.0.0.1:{free_port()}", f"127.0.0.1:{free_port()}"

    def here(text):
        for theirs in ("0.0.0.0:8080", "127.0.0.1:8080", "adtide:8080"):
            text = text.replace(theirs, http)
        text = text.replace("/tmp/", f"{tmp_path}/").replace("/etc/prometheus/", f"{tmp_path}/")
        return text.replace("=/prometheus", f"={tmp_path}/data")

    monkeypatch.setenv("PGPASSWORD", postgres.password)
    db = postgres_url.replace(f":{postgres.password}", "")
    command = map(here, SERVICES["adtide"]["command"])
    worker = live.start(*command, "--role", "ingest", "--role", "http", db=db, token=SECRETS["ADTIDE_TOKEN"])
    health_check = [sys.executable, *map(here, SERVICES["adtide"]["healthcheck"]["test"][2:])]
    worker.wait_until(lambda: subprocess.run(health_check, capture_output=True).returncode == 0, every=0.5)

    shutil.copy(DOCKER / "alerts.yml", tmp_path)
    (tmp_path / "prometheus.yml").write_text(here((DOCKER / "prometheus.yml").read_text()).replace("15s", "1s"))
    *shell, script = SERVICES["prometheus"]["entrypoint"]
    command = [*shell, f"{here(script)} --web.listen-address={prometheus}"]

    def scraped():
        with suppress(OSError), urlopen(f"http://{prometheus}/api/v1/targets") as response:
            return [target["health"] for target in json.load(response)["data"]["activeTargets"]] == ["up"]

    with ExitStack() as stack:
        stack.callback(Tethered(command, tmp_path / "prometheus.log", env=os.environ | SECRETS).stop, 0)
        worker.wait_until(scraped, every=0.25)
