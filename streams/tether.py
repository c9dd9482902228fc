"""A child process that cannot outlive the process that started it."""

import contextlib
import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

# Nobody writes to this shell's input, so `read` returns only when the pipe's owner is gone,
# even by `kill -9`. Process 0 is the shell's own group, which the child joins.
_GUARD = ("/bin/sh", "-c", "read _; kill -9 0")


class Tethered:
    """Runs a command in a process group of its own, with its output appended to a log.

    Ctrl-C therefore reaches only the parent, which can stop its children in the right order.
    """

    def __init__(
        self,
        command: Sequence[str],
        log: Path,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
        user: str | None = None,
    ) -> None:
        self._log = log
        self._guard = subprocess.Popen(_GUARD, stdin=subprocess.PIPE, process_group=0)
        with log.open("ab") as output:
            self._log_start = output.tell()
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=subprocess.STDOUT,
                cwd=cwd,
                env=env,
                user=user,
                process_group=self._guard.pid,
            )

    @property
    def alive(self) -> bool:
        return self.process.poll() is None

    @property
    def group(self) -> int:
        """The process group of the child and of its own children."""
        return self._guard.pid

    def output(self) -> str:
        """What the child has printed so far."""
        return self._log.read_bytes()[self._log_start :].decode(errors="replace")

    def stop(self, patience: float, request: signal.Signals = signal.SIGTERM) -> int:
        """Asks the child to end, kills what is left after `patience` seconds; the exit status."""
        try:
            self.process.send_signal(request)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(patience)
        finally:
            if self._guard.returncode is None:  # not reaped, so its id is still ours
                os.killpg(self.group, signal.SIGKILL)
                self._guard.communicate()
        return self.process.wait()
