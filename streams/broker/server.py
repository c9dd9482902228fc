"""Starts and stops the local broker."""

import base64
import os
import signal
import socket
import subprocess
import time
import uuid
from collections import deque
from collections.abc import Mapping
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from models.errors import UserError
from streams.broker.address import ADDRESS, DATA, FOLDER, data_in_use
from streams.broker.java import kafka_command
from streams.tether import Tethered

HOST = "127.0.0.1"

_START_SECONDS = 180
_STOP_SECONDS = 8
_CONFIGURATION = "server.properties"
_SINGLE_NODE = {
    "node.id": "1",
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "log.dirs": DATA,
    "auto.create.topics.enable": "false",
    "group.initial.rebalance.delay.ms": "0",
    "offsets.topic.num.partitions": "1",
    "offsets.topic.replication.factor": "1",
    "transaction.state.log.num.partitions": "1",
    "transaction.state.log.replication.factor": "1",
    "transaction.state.log.min.isr": "1",
    "share.coordinator.state.topic.replication.factor": "1",
    "share.coordinator.state.topic.min.isr": "1",
    # After a crash, the broker cannot register again until its old session has run out.
    "broker.session.timeout.ms": "4000",
    "broker.heartbeat.interval.ms": "500",
    "log.cleaner.dedupe.buffer.size": str(16 << 20),
}
_LAST_PORTS: deque[int] = deque(maxlen=20)


def free_port(wanted: int = 0) -> int:
    """A loopback port that nothing listens on: the wanted one, or any but those that were handed out last."""
    try:
        with socket.create_server((HOST, wanted)) as probe:
            port = int(probe.getsockname()[1])
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise UserError(f"Cannot listen on port {wanted}: {reason}. Choose another with --port.") from error
    if not wanted and port in _LAST_PORTS:
        return free_port()
    _LAST_PORTS.append(port)
    return port


class LocalBroker:
    """Kafka in KRaft mode with its data in a home. It restarts on the same port and data.

    `properties` go on top of the server's configuration at each start.
    """

    def __init__(self, home: Path, port: int | None = None, properties: Mapping[str, str] | None = None) -> None:
        self.home = home.absolute()
        self.folder = self.home / FOLDER
        self.log = self.folder / "kafka.log"
        self.port = port or free_port()
        self.address = f"{HOST}:{self.port}"
        controller = f"{HOST}:{free_port()}"
        self.properties = {
            **_SINGLE_NODE,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"1@{controller}",
            **(properties or {}),
        }
        self._owner = FileLock(self.folder / "owner.lock", thread_local=False)
        self._kafka: Tethered | None = None

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def start(self) -> None:
        """Returns once the broker serves clients."""
        self._claim_home()
        try:
            free_port(self.port)
            self._configure()
            command = kafka_command("kafka.Kafka", _CONFIGURATION)
            self._kafka = Tethered(command, self.log, cwd=self.folder)
            self._await_ready(self._kafka)
            draft = self.folder / f"{ADDRESS}.new"
            draft.write_text(self.address)
            draft.replace(self.folder / ADDRESS)
        except BaseException:
            self.kill()
            raise

    def wait(self) -> None:
        """Blocks for as long as the broker runs, and reports it if it fails."""
        if self._kafka and self._kafka.process.wait() not in (0, 128 + signal.SIGTERM):
            raise UserError(f"Kafka ended unexpectedly. See {self.log}.")

    def stop(self, request: signal.Signals = signal.SIGTERM) -> None:
        if self._kafka:
            self._kafka.stop(_STOP_SECONDS, request)
            self._kafka = None
        self._owner.release(force=True)

    def kill(self) -> None:
        """Ends the broker at once, as a crash would."""
        self.stop(signal.SIGKILL)

    def _claim_home(self) -> None:
        self.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder.mkdir(mode=0o700, exist_ok=True)
        taken = UserError(f"A broker is already running in {self.home}.")
        if data_in_use(self.folder):
            raise taken
        try:
            self._owner.acquire(blocking=False)
        except Timeout:
            raise taken from None
        (self.folder / ADDRESS).unlink(missing_ok=True)

    def _configure(self) -> None:
        lines = (f"{name}={value}\n" for name, value in self.properties.items())
        (self.folder / _CONFIGURATION).write_text("".join(lines))
        if (self.folder / DATA / "meta.properties").exists():
            return
        cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
        arguments = ("format", f"--cluster-id={cluster}", f"--config={_CONFIGURATION}")
        command = kafka_command("kafka.tools.StorageTool", *arguments)
        with self.log.open("ab") as output:
            formatted = subprocess.run(command, cwd=self.folder, stdout=output, stderr=output)
        if formatted.returncode:
            raise UserError(f"Kafka could not prepare its storage. See {self.log}.")

    def _await_ready(self, kafka: Tethered) -> None:
        # The log says so whatever the listeners' security; an open port does not mean ready.
        deadline = time.monotonic() + _START_SECONDS
        while "Kafka Server started" not in kafka.output():
            if not kafka.alive or time.monotonic() > deadline:
                raise UserError(f"Kafka did not start. See {self.log}.")
            time.sleep(0.05)
