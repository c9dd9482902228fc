"""adtide's command line, run as a user would run it: in a process of its own."""

import json
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil

from streams.tether import Tethered
from tests.rig.waiting import PATIENCE, wait_until

ROOT = Path(__file__).parents[2]
ADTIDE = (sys.executable, "-m", "adtide")


class Worker(Tethered):
    """A command in the background, usually `adtide run`. `output()` is its log."""

    def send(self, number, *, children=False):
        """Signals the process, or with `children` all its descendants too (SIGSTOP, SIGCONT)."""
        for process in [self.process, *(self.children() if children else [])]:
            process.send_signal(number)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def survivors(self):
        """What still runs of this command, orphans included."""
        return [
            process
            for process in psutil.process_iter(["status"])
            if process.pid != self.group
            and process.info["status"] != psutil.STATUS_ZOMBIE
            and _group_of(process) == self.group
        ]

    def wait(self, timeout=PATIENCE):
        """Waits for the process to end by itself; its exit status."""
        return self.process.wait(timeout)

    def terminate(self, request=signal.SIGTERM, timeout=60):
        """Signals the process alone and waits, leaving any survivors in view; its exit status."""
        self.send(request)
        return self.wait(timeout)

    def kill(self):
        """`kill -9` of the process and all its children."""
        self.stop(0, signal.SIGKILL)

    def wait_until(self, condition, timeout=PATIENCE, **options):
        """Like `wait_until`, but fails at once if this process ends first."""

        def met():
            alive = self.alive
            if not (value := condition()) and not alive:
                raise RuntimeError(f"exit status {self.process.returncode}:\n{self.output()}")
            return value

        return wait_until(met, timeout, **{"what": condition.__qualname__, **options})

    def wait_for_log(self, text, timeout=PATIENCE):
        self.wait_until(lambda: text in self.output(), timeout, what=f"{text!r} in the log")


def _group_of(process):
    try:
        return os.getpgid(process.pid)
    except ProcessLookupError:
        return None


class Cli:
    """Runs commands in `folder`, with its home there. `db=URL` stands for `ADTIDE_DB=URL`."""

    def __init__(self, folder, **settings):
        self.folder = Path(folder)
        self.home = self.folder / "home"
        self.settings = {"home": self.home, **settings}
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.kill()

    def __call__(self, *arguments, stdin="", status=0, timeout=2 * PATIENCE, **settings):
        """Runs a command to its end, which must have this exit `status` (None takes any)."""
        done = subprocess.run(
            [*ADTIDE, *map(str, arguments)],
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            cwd=self.folder,
            env=self.environment(**settings),
            timeout=timeout,
        )
        assert status in (None, done.returncode), (
            f"{arguments} ended with {done.returncode}:\n{done.stdout}\n{done.stderr}"
        )
        return done

    def json(self, *arguments, **options):
        """Runs a command with `--json`, and parses what it prints."""
        return json.loads(self(*arguments, "--json", **options).stdout)

    def start(self, *arguments, **settings):
        """Starts any command in the background. Leaving the `with` block ends it."""
        descriptor, log = tempfile.mkstemp(".log", f"{arguments[0]}-", self.folder)
        os.close(descriptor)
        command = [*ADTIDE, *map(str, arguments)]
        worker = Worker(command, Path(log), cwd=self.folder, env=self.environment(**settings))
        self.workers.append(worker)
        return worker

    def worker(self, *arguments, **settings):
        """Starts `adtide run`."""
        return self.start("run", *arguments, **settings)

    def environment(self, **settings):
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("ADTIDE_")}
        ours = {
            f"ADTIDE_{name.upper()}": str(value)
            for name, value in (self.settings | settings).items()
            if value is not None
        }
        return inherited | ours | {"PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": "1"}
