"""Waiting on a condition rather than for a time."""

import time


def wait_until(condition, timeout=90.0, *, what=None, every=0.05):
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
