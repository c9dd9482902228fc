"""Where a home keeps its broker, and whether that broker is alive."""

import os
from pathlib import Path

FOLDER = "kafka"
DATA = "data"
ADDRESS = "address"


def running_broker(home: Path) -> str | None:
    """The address of the broker that is serving from this home right now, if any."""
    folder = home / FOLDER
    try:
        return (folder / ADDRESS).read_text() if data_in_use(folder) else None
    except FileNotFoundError:
        return None


def data_in_use(folder: Path) -> bool:
    """Whether a Kafka holds the lock on its data, which the system frees however Kafka ends.

    An open port would prove less: another broker may have taken it since.
    """
    try:
        lock = (folder / DATA / ".lock").open("r+b")
    except FileNotFoundError:
        return False
    with lock:
        try:
            os.lockf(lock.fileno(), os.F_TEST, 0)
        except OSError:
            return True
    return False
