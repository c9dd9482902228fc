"""What several busy processes need around one SQLite file: fair turns to write, and checkpoints that hold nobody up."""

from __future__ import annotations

import fcntl
import os
import sqlite3
import threading
import time
from contextlib import closing, suppress
from functools import cache
from io import FileIO
from pathlib import Path
from typing import Any

PAGE_BYTES = 4096  # most batches change one row of a page, so a larger page is only more to write

_LOG_BYTES = 256 << 20
_READERS_SECONDS = 0.25
_RETRY_SECONDS = 2.0
# A power cut can undo the last commits, but their offsets go with them, so the events are read again.
_PRAGMAS = (
    "synchronous = NORMAL",
    "cache_size = -8192",  # any other process's commit empties it
    "temp_store = MEMORY",  # or a statement of many rows copies each page that it changes to a file
    "wal_autocheckpoint = 0",
    f"journal_size_limit = {2 * _LOG_BYTES}",  # it grows during a checkpoint, and growing is slower than reuse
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
        if _log_is_long(file):
            lock = take_turn(file, "checkpoint", fcntl.LOCK_NB)
            threading.Thread(target=_checkpoint, args=(file, lock), daemon=True).start()


def _log_is_long(file: Path) -> bool:
    """The file is reused. By SQLite's file format, a frame belongs to the present log if it has the header's salt."""
    with FileIO(f"{file}-wal") as log:
        header = log.read(32)
        frame = 24 + int.from_bytes(header[8:12])
        log.seek(32 + _LOG_BYTES // frame * frame + 8)
        return len(header) == 32 and log.read(8) == header[16:24]


def _checkpoint(file: Path, lock: FileIO) -> None:
    """The log starts again only once all of it is copied, so the last of it is copied in a writer's turn."""
    with lock:
        held_up = True
        with suppress(OSError, sqlite3.Error), _connect(file) as copier, _connect(file) as reader:
            tune(copier)
            for _ in range(2):
                # Before 3.51.3, SQLite can lose commits if the log starts again just as a checkpoint begins (its
                # "WAL-reset bug"). An open reader either keeps the log from starting again, or the copying from it.
                reader.executescript("BEGIN; SELECT count(*) FROM sqlite_master")
                copier.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
                reader.rollback()
                os.fsync(_descriptor(file))  # SQLite would leave all that it has copied to be synced in the turn
            with take_turn(file):
                [(held_up, _, _)] = copier.execute("PRAGMA wal_checkpoint(RESTART)")
        if held_up:  # by a long read, which the writers should not wait for again at once
            time.sleep(_RETRY_SECONDS)


@cache
def _descriptor(file: Path) -> int:
    """It is never closed, since that would drop every lock that SQLite holds on the file in this process."""
    return os.open(file, os.O_RDONLY)


def _connect(file: Path) -> closing[sqlite3.Connection]:
    return closing(sqlite3.connect(file, timeout=_READERS_SECONDS))
