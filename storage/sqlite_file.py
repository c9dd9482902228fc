"""What several busy processes need around one SQLite file: fair turns to write, and checkpoints that hold nobody up."""

import fcntl
import os
import sqlite3
import threading
from contextlib import closing, suppress
from io import FileIO
from pathlib import Path
from typing import Any

PAGE_BYTES = 4096  # most batches change one row of a page, so a larger page is only more to write

_LOG_BYTES = 128 << 20
# A power cut can undo the last commits, but their offsets go with them, so the events are read again.
_PRAGMAS = (
    "synchronous = NORMAL",
    "cache_size = -32768",
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {_LOG_BYTES}",
)


def tune(connection: Any, _record: object = None) -> None:
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")


def take_turn(file: Path, name: str = "lock", flags: int = 0) -> FileIO:
    """Closing it ends the turn. SQLite's own waiting writers poll, and starve behind a busy one."""
    lock = FileIO(os.open(f"{file}-{name}", os.O_CREAT | os.O_RDWR, 0o600))
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | flags)
    except BaseException:
        lock.close()
        raise
    return lock


def checkpoint_if_due(file: Path) -> None:
    """SQLite would copy its log into the database as part of a commit, while every other writer waits."""
    with suppress(OSError):  # also when another checkpoint is under way
        if Path(f"{file}-wal").stat().st_size > _LOG_BYTES:
            threading.Thread(target=_checkpoint, args=(file, take_turn(file, "checkpoint", fcntl.LOCK_NB))).start()


def _checkpoint(file: Path, lock: FileIO) -> None:
    """The log starts again only once all of it is copied, so the last of it is copied in a writer's turn."""
    with lock, suppress(OSError, sqlite3.Error), closing(sqlite3.connect(file)) as connection:  # a later commit retries
        tune(connection)
        for _ in range(2):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        with take_turn(file):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
