"""Faults at exact points of a worker's work, injected from outside: the product holds no hook for them.

A point is a step and a moment of its transaction. The first process to reach an armed point springs the trap.
"""

import os
import signal
import socket
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from kafka import KafkaProducer

from storage.database import Database

VARIABLE = "CAMPAIGN_TRAPS"
SITE = Path(__file__).parent / "site"

MOMENTS = ("begin", "commit", "committed")
PUBLISH = "publish"
SQL_STEPS = {
    "streams.ingest.ledger": "ingest",
    "streams.fold": "fold",
    "storage.pairs": "pairs",
    "streams.ads.learner": "ads",
    "streams.keywords.learner": "keywords",
    "streams.keywords.filing": "keywords",
    "storage.snapshots": "snapshot",
    "streams.kafka.publisher": "outbox",
}
"""The step of a write, by the module that makes it."""


class Traps:
    """The test's side. The actions are `kill`, `freeze`, `drop-before` and `drop-after`."""

    def __init__(self, folder):
        self.folder = folder
        folder.mkdir(exist_ok=True)

    def environment(self, root):
        return {VARIABLE: str(self.folder), "PYTHONPATH": f"{root}{os.pathsep}{SITE}"}

    def arm(self, step, moment, action):
        self.clear()
        draft = self.folder / "draft"
        draft.write_text(action)
        draft.rename(self.folder / f"{step}-{moment}")

    def victim(self):
        """The id of the process that has sprung the trap."""
        return next((int(path.suffix[1:]) for path in self.folder.glob("sprung.*")), None)

    def disarm(self):
        for path in self.folder.glob("*-*"):
            path.unlink(missing_ok=True)

    def clear(self):
        for path in self.folder.glob("sprung.*"):
            path.unlink()


def install():
    """The worker's side."""
    write, begin, commit = Database.write, KafkaProducer.begin_transaction, KafkaProducer.commit_transaction

    @contextmanager
    def trapped(reach, transaction):
        reach("begin")
        with transaction as conn:
            yield conn
            reach("commit", conn)
        reach("committed")

    def trapped_write(*arguments):
        step = SQL_STEPS.get(sys._getframe(1).f_globals["__name__"])
        return trapped(partial(_reach, step), write(*arguments)) if step else write(*arguments)

    def trapped_begin(producer):
        _reach(PUBLISH, "begin")
        begin(producer)

    def trapped_commit(producer):
        _reach(PUBLISH, "commit")
        commit(producer)
        _reach(PUBLISH, "committed")

    Database.write = trapped_write
    KafkaProducer.begin_transaction, KafkaProducer.commit_transaction = trapped_begin, trapped_commit


def _reach(step, moment, conn=None):
    folder = Path(os.environ[VARIABLE])
    taken = folder / f"taken.{os.getpid()}"
    try:
        (folder / f"{step}-{moment}").rename(taken)
    except FileNotFoundError:
        return
    action = taken.read_text()
    taken.rename(taken.with_stem("sprung"))
    if action.startswith("drop"):
        _drop(conn.connection.dbapi_connection, after_commit=action == "drop-after")
    else:
        signal.raise_signal(signal.SIGKILL if action == "kill" else signal.SIGSTOP)


def _drop(connection, after_commit):
    """Either way the worker sees its commit fail, and cannot tell whether it took effect."""
    if not hasattr(connection, "pgconn"):
        if after_commit:
            connection.commit()
        connection.close()
        return
    if after_commit:
        connection.pgconn.send_query(b"COMMIT")
    with socket.socket(fileno=os.dup(connection.fileno())) as wire:
        wire.shutdown(socket.SHUT_RDWR)
