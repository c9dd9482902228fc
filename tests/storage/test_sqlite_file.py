from contextlib import closing
from pathlib import Path

from storage import sqlite_file, state
from storage.database import Database


def test_the_log_is_copied_in_the_background_and_starts_again(sqlite_url, monkeypatch, wait_until):
    monkeypatch.setattr(sqlite_file, "_LOG_BYTES", 1 << 20)
    monkeypatch.setattr(sqlite_file, "_PRAGMAS", (*sqlite_file._PRAGMAS, f"journal_size_limit = {1 << 20}"))
    with closing(Database.open(sqlite_url, create=True)) as db:
        with db.write() as conn:
            state.put(conn, "large", "x" * (4 << 20))

        def log_is_short_after_a_write():
            with db.write() as conn:
                state.put(conn, "count", state.get(conn, "count", int) + 1)
            return Path(f"{db.file}-wal").stat().st_size <= 1 << 20

        wait_until(log_is_short_after_a_write)
        assert db.file.stat().st_size > 4 << 20
