import signal
import socket

import psutil
import pytest

from models.errors import UserError
from streams.broker import java, running_broker
from streams.broker.server import LocalBroker
from tests.rig.kafka import create_topic, latest, produce


def test_records_survive_a_crash_and_the_home_names_only_a_live_broker(own_broker):
    address, home = own_broker.address, own_broker.home
    create_topic(address, "kept")
    produce(address, "kept", [{"n": 1}], keys=["k"])
    assert running_broker(home) == address
    with pytest.raises(UserError, match="already running"):
        LocalBroker(home).start()
    assert running_broker(home) == address

    own_broker.kill()
    with socket.create_server(("127.0.0.1", own_broker.port)):  # a stranger takes the port
        assert running_broker(home) is None
        with pytest.raises(UserError, match=f"port {own_broker.port}"):
            own_broker.start()

    own_broker.start()
    assert running_broker(home) == address
    assert latest(address, "kept") == {"k": {"n": 1}}


def test_the_command_serves_from_a_private_home_until_told_to_stop(cli):
    command = cli.start("broker", "--port", 0)
    address = command.wait_until(lambda: running_broker(cli.home))
    command.wait_for_log(address)
    children = command.children()

    assert command.terminate(signal.SIGTERM) == 0
    assert psutil.wait_procs(children, timeout=30)[1] == []
    assert running_broker(cli.home) is None
    assert cli.home.stat().st_mode & 0o077 == 0


def test_an_unused_home_has_no_broker(tmp_path):
    assert running_broker(tmp_path) is None


@pytest.mark.parametrize("variable", ["JAVA_HOME", "KAFKA_HOME"])
def test_a_wrong_installation_is_named(variable, tmp_path, monkeypatch):
    java._java.cache_clear()
    monkeypatch.setenv(variable, str(tmp_path))
    with pytest.raises(UserError, match=variable):
        LocalBroker(tmp_path).start()


def test_kafka_home_is_used_in_place_of_maven(tmp_path, monkeypatch):
    jars = java._libraries("server")
    (tmp_path / "libs").symlink_to(jars)
    monkeypatch.setenv("KAFKA_HOME", str(tmp_path))
    assert str(tmp_path / "libs" / "*") in java.kafka_command("kafka.Kafka")
