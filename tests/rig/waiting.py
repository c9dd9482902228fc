"""Waiting on a condition rather than for a time."""

import time
from contextlib import suppress

import psutil

PATIENCE = 300
"""Seconds. Only a failing test waits so long, and a busy machine that compiles kernels must not fail one."""


def wait_until(condition, timeout=PATIENCE, *, what=None, every=0.05):
    """Returns the first true value of `condition()`.

    A condition may also `assert`: that counts as "not yet", and explains a time-out.
    """
    deadline = time.monotonic() + timeout
    while True:
        failure = None
        try:
            if value := condition():
                return value
        except AssertionError as error:
            failure = error
        if time.monotonic() > deadline:
            awaited = what or getattr(condition, "__qualname__", condition)
            raise AssertionError(f"waited {timeout:g} s for {awaited}") from failure
        time.sleep(every)


def runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False
