"""Holding a lease: taking it, renewing it in the background, and giving it back."""

import os
import socket
import threading
from contextlib import suppress

from storage import leases
from storage.database import Database, DatabaseAwayError
from storage.leases import Lease, LeaseLostError

_RENEW_EVERY = leases.SECONDS / 4


def holder_name() -> str:
    return f"{socket.gethostname()}:{os.getpid()}"


class Tenure:
    def __init__(self, db: Database, lease: Lease) -> None:
        self.lease, self._db = lease, db
        self._ended = threading.Event()
        threading.Thread(target=self._renew, daemon=True).start()

    @classmethod
    def take(cls, db: Database, name: str) -> "Tenure | None":
        """None while someone else holds the lease."""
        with db.read() as conn:
            if name in leases.holders(conn):
                return None
        with db.write() as conn:
            lease = leases.acquire(conn, name, holder_name())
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
        while not self._ended.wait(_RENEW_EVERY):
            try:
                with suppress(DatabaseAwayError), self._db.write(self.lease):
                    pass
            except LeaseLostError:
                self._ended.set()
