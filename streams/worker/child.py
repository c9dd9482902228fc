"""A child process that works when its parent sends a tick, and ends when its parent does.

The job arrives on standard input, so that no secret is on a command line. After it, each byte is a tick.
"""

import ctypes
import gc
import logging
import os
import pickle
import signal
import sys
import threading
import time
from enum import Enum
from queue import SimpleQueue
from typing import Protocol

from models.errors import UserError
from streams.worker.logs import start_logging

log = logging.getLogger("streams.worker.child")

REFUSED = 3
"""The exit status after an error that starting again cannot cure."""

_PARTING_SECONDS = 3
_TRIM_EVERY = 3.0
# glibc keeps what is freed in the middle of its heap until it is asked. Other C libraries lack the call.
_trim_heap = getattr(ctypes.CDLL(None), "malloc_trim", lambda _: 0)


class Outcome(Enum):
    STANDBY = b"s"
    IDLE = b"i"
    MORE = b"m"


class Job(Protocol):
    """It is pickled to the child, where its methods run."""

    name: str

    def start(self) -> None:
        """Runs once, on the thread that then ticks."""

    def tick(self) -> Outcome: ...

    def stop(self) -> None:
        """Runs on another thread, perhaps during a tick. The process ends straight afterwards."""


def main() -> None:
    for number in (signal.SIGINT, signal.SIGTERM):  # sent to the whole group, these are the parent's to act on
        signal.signal(number, signal.SIG_IGN)
    replies = os.dup(1)
    os.dup2(2, 1)
    start_logging(sys.argv[1])
    gc.set_threshold(50_000, 20, 20)
    sys.setswitchinterval(0.001)  # a thread that has SQLite's write lock waits for the interpreter after each statement
    try:
        job: Job = pickle.load(sys.stdin.buffer)
    except EOFError:
        return
    ticks: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(job, ticks), daemon=True).start()
    try:
        job.start()
        trimmed = time.monotonic()
        while ticks.get():
            os.write(replies, job.tick().value)
            if time.monotonic() > trimmed + _TRIM_EVERY:
                _trim_heap(0)
                trimmed = time.monotonic()
    except BrokenPipeError:
        _leave(job, 0)
    except UserError as error:
        log.error("%s", error)
        _leave(job, REFUSED)
    except BaseException:
        log.exception("Failed.")
        _leave(job, 1)


def _listen(job: Job, ticks: SimpleQueue[bytes]) -> None:
    while tick := sys.stdin.buffer.read(1):
        ticks.put(tick)
    _leave(job, 0)


def _leave(job: Job, status: int) -> None:
    """All that matters is in committed transactions, so work in hand is simply dropped."""
    threading.Timer(_PARTING_SECONDS, os._exit, (status,)).start()
    try:
        job.stop()
    finally:
        os._exit(status)


if __name__ == "__main__":
    main()
