"""Connections and transactions, alike on SQLite and PostgreSQL."""

import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path

import sqlalchemy as sa
from sqlalchemy import Connection

from models.errors import UserError
from storage import leases, migrations, sqlite_file
from storage.leases import Lease

__all__ = ["PATIENCE", "Connection", "DataRefusedError", "Database", "DatabaseAwayError"]

PATIENCE = 2.0
"""The seconds that a request waits for a database that neither answers nor refuses."""

# A writer that hangs must lose its locks before its lease ends, or it would block its successor.
_POSTGRESQL_WRITE = "BEGIN; SET LOCAL lock_timeout = '6s'; SET LOCAL idle_in_transaction_session_timeout = '7s'"
_POSTGRESQL_LEASED = f"{_POSTGRESQL_WRITE}; SET LOCAL statement_timeout = '7s'"
# No time-out covers a client that froze while it was sending a statement.
_END_FROZEN_WRITERS = """
    SELECT pg_terminate_backend(pid) FROM pg_stat_activity
    WHERE application_name = 'adtide' AND datname = current_database() AND backend_xid IS NOT NULL
      AND state = 'active' AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '7 s'
"""
_LOCK_TIMED_OUT = "55P03"
_POSTGRESQL_OPTIONS = {
    "connect_timeout": "5",
    "client_encoding": "utf8",
    "application_name": "adtide",
    "keepalives_idle": "10",
    "tcp_user_timeout": "30000",
}


class DatabaseAwayError(UserError):
    """The database cannot do the work now. The same work may succeed later."""


class DataRefusedError(UserError):
    """The database will never take this data."""


class Database:
    def __init__(self, url: str) -> None:
        """Connects to nothing yet. Use `open`, unless the schema is known to be current."""
        self.url = _parse(url)
        self.file = Path(self.url.database or "") if self.url.get_backend_name() == "sqlite" else None
        # The driver starts no transactions, so that `read` and `write` can choose their kind.
        arguments = {"timeout": 60} if self.file else {}
        self._engine = sa.create_engine(
            self.url,
            isolation_level="AUTOCOMMIT",
            connect_args=arguments,
            hide_parameters=True,
            max_overflow=32,
            pool_use_lifo=True,
        )
        if self.file:
            sa.event.listen(self._engine, "connect", sqlite_file.tune)

    @classmethod
    def open(cls, url: str, *, create: bool = False) -> "Database":
        """Connects and migrates. Without `create`, a database that adtide has never written is an error."""
        db = cls(url)
        found = None
        if db.file is None or db.file.exists():
            with db.read() as conn:
                found = migrations.revision(conn)
        if found is None and not create:
            raise UserError(f"There is no adtide database at {db}. `adtide learn` or `adtide run` makes one.")
        if found != migrations.HEAD:
            db._migrate()
        return db

    def __str__(self) -> str:
        """Where it is, without secrets."""
        return str(self.file) if self.file else self.url.set(query={}).render_as_string(hide_password=True)

    def read(self) -> AbstractContextManager[Connection]:
        """One consistent view of the whole database."""
        return self._transaction("BEGIN" if self.file else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")

    @contextmanager
    def write(self, lease: Lease | None = None) -> Iterator[Connection]:
        """A transaction that commits at the end. Given a lease, it runs only if nobody has taken that over."""
        begin = "BEGIN IMMEDIATE" if self.file else _POSTGRESQL_LEASED if lease else _POSTGRESQL_WRITE
        with self._turn(self.file) if self.file else nullcontext(), self._transaction(begin) as conn:
            began = time.monotonic()
            if lease:
                leases.renew(conn, lease)
            yield conn
            if lease and time.monotonic() > began + leases.RENEW_EVERY:  # nothing else could renew it meanwhile
                leases.renew(conn, lease)

    def end_frozen_writers(self) -> None:
        """Takes their locks from workers that froze inside a transaction. SQLite has no way to do so."""
        if not self.file:
            with suppress(sa.exc.DBAPIError), self._engine.connect() as conn:
                conn.exec_driver_sql(_END_FROZEN_WRITERS)

    def close(self) -> None:
        self._engine.dispose()

    @contextmanager
    def _transaction(self, begin: str) -> Iterator[Connection]:
        try:
            with self._engine.begin() as conn:
                conn.exec_driver_sql(begin)
                yield conn
        except sa.exc.DBAPIError as error:
            reason = str(error.orig).strip().partition("\n")[0]
            code = getattr(error.orig, "sqlstate", None) or ""
            if code == _LOCK_TIMED_OUT:
                self.end_frozen_writers()
            if isinstance(error, sa.exc.DataError) or code.startswith("54"):
                raise DataRefusedError(f"The database refused the data: {reason}") from error
            raise DatabaseAwayError(f"Cannot use the database at {self}: {reason}") from error

    @contextmanager
    def _turn(self, file: Path) -> Iterator[None]:
        try:
            turn = sqlite_file.take_turn(file)
        except OSError as error:
            raise DatabaseAwayError(f"Cannot use the database at {self}: {error.strerror}") from error
        with turn:
            yield
        sqlite_file.checkpoint_if_due(file)

    def _migrate(self) -> None:
        if self.file:
            with self._turn(self.file):
                self.file.touch(mode=0o600)
                with self._transaction(f"PRAGMA page_size = {sqlite_file.PAGE_BYTES}") as conn:
                    conn.exec_driver_sql("PRAGMA journal_mode = WAL")
        with self.write() as conn:
            migrations.upgrade(conn)


def _parse(text: str) -> sa.URL:
    hint = "Give the database as sqlite:///FILE or postgresql://USER@HOST/NAME."
    try:
        url = sa.make_url(text)
    except (sa.exc.ArgumentError, ValueError):
        raise UserError(f"The database URL cannot be read. {hint}") from None
    backend = url.get_backend_name()
    if backend in ("postgresql", "postgres"):
        return url.set(drivername="postgresql+psycopg", query={**_POSTGRESQL_OPTIONS, **url.query})
    if backend == "sqlite" and url.database and url.database != ":memory:":
        return sa.URL.create("sqlite", database=str(Path(url.database).expanduser().resolve()))
    raise UserError(f"adtide keeps its state in a SQLite file or in PostgreSQL. {hint}")
