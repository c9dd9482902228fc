"""The demo's own Kafka and worker, which share nothing with a real deployment."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from models.errors import UserError
from streams.broker.server import HOST, LocalBroker
from streams.kafka.cluster import Cluster
from streams.tether import Tethered

_WORKER_STOP_SECONDS = 12


@dataclass(frozen=True)
class Stage:
    home: Path
    cluster: Cluster
    worker: Tethered

    def check(self) -> None:
        if not self.worker.alive:
            last_words = self.worker.output().strip().rpartition("\n")[2]
            raise UserError(f"The demo's worker ended early: {last_words}")


@contextmanager
def set_stage(home: Path | None, http_port: int | None) -> Iterator[Stage]:
    """Without a home, everything goes into a temporary folder."""
    if home and home.exists() and (home.is_file() or any(home.iterdir())):
        raise UserError(f"The demo keeps its simulated data apart, and {home} is not empty. Name a new --home.")
    with ExitStack() as stack:
        home = home or Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="adtide-demo-")))
        kafka = stack.enter_context(LocalBroker(home))
        # Away from the user's variables and adtide.toml, which may name a real database.
        environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("ADTIDE_")}
        command = [sys.executable, "-m", "adtide", "run", "--home", str(kafka.home)]
        if http_port:
            command += ["--http", f"{HOST}:{http_port}"]
        worker = Tethered(command, home / "worker.log", cwd=home, env=environment)
        stack.callback(worker.stop, _WORKER_STOP_SECONDS)
        yield Stage(home, Cluster(kafka.address), worker)
