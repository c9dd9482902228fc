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

_CLOCKS_DIFFER = 2.0


def holder_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


def exists_here(holder: str, since: float = inf) -> bool | None:
    """Whether the process is there, and is not one that got its number after `since`. None on another machine."""
    host, _, pid = holder.rpartition(":")
    if host != socket.gethostname():
        return None
    with suppress(psutil.NoSuchProcess):
        process = psutil.Process(int(pid))
        return process.status() != psutil.STATUS_ZOMBIE and process.create_time() < since + _CLOCKS_DIFFER
    return False


class Tenure:
    def __init__(self, db: Database, lease: Lease, when_lost: Callable[["Tenure"], None] | None = None) -> None:
        """`when_lost` is called on the renewing thread."""
        self.lease, self._db, self._when_lost = lease, db, when_lost
        self.wanted_until = inf
        """The monotonic time after which the lease is left to run out."""
        self._ended = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    @classmethod
    def take(
        cls, db: Database, name: str, *, inherit: bool = False, when_lost: Callable[["Tenure"], None] | None = None
    ) -> "Tenure | None":
        """None while someone else holds the lease. With `inherit`, one who died on this machine is not waited for.

        Containers can share a host name and not see each other's processes, so only a first try should inherit.
        """
        with db.read() as conn:
            holder = leases.holders(conn).get(name, "")
        if holder and not (inherit and exists_here(holder) is False):
            return None
        db.end_frozen_writers()
        with db.write() as conn:
            lease = leases.acquire(conn, name, holder_name(), deceased=holder)
        return lease and cls(db, lease, when_lost)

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
                if self._when_lost:
                    self._when_lost(self)
