"""Holding a lease: taking it, renewing it in the background, and giving it back."""

import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from math import inf

import psutil

from storage import leases
from storage.database import Database, DatabaseAwayError
from storage.leases import Lease, LeaseLostError


def holder_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def _has_died(holder: str) -> bool:
    host, _, pid = holder.rpartition(":")
    return host == socket.gethostname() and not psutil.pid_exists(int(pid))


class Tenure:
    def __init__(self, db: Database, lease: Lease) -> None:
        self.lease, self._db = lease, db
        self.wanted_until = inf
        """The monotonic time after which the lease is left to run out."""
        self.when_lost: Callable[[], None] = lambda: None
        """Called on the renewing thread."""
        self._ended = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    @classmethod
    def take(cls, db: Database, name: str, *, inherit: bool = False) -> "Tenure | None":
        """None while someone else holds the lease. With `inherit`, one who died on this machine is not waited for.

        Containers can share a host name and not see each other's processes, so only a first try should inherit.
        """
        with db.read() as conn:
            holder = leases.holders(conn).get(name, "")
        if holder and not (inherit and _has_died(holder)):
            return None
        db.end_frozen_writers()
        with db.write() as conn:
            lease = leases.acquire(conn, name, holder_name(), deceased=holder)
        return lease and cls(db, lease)

    @property
    def is_over(self) -> bool:
        return self._ended.is_set()

    def close(self) -> None:
        """Gives the lease back, so that a successor need not wait for it to run out."""
        self._ended.set()
        with suppress(DatabaseAwayError), self._db.write() as conn:
            leases.release(conn, self.lease)

    def _renew(self) -> None:
        while not self._ended.wait(leases.RENEW_EVERY):
            if time.monotonic() > self.wanted_until:
                continue
            try:
                with suppress(DatabaseAwayError), self._db.write(self.lease):
                    pass
            except LeaseLostError:
                self._ended.set()
                self.when_lost()
