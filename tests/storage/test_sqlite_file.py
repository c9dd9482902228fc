from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from storage import sqlite_file, state
from storage.database import Database


def test_the_log_is_copied_in_the_background_and_starts_again(sqlite_url, monkeypatch, wait_until):
    monkeypatch.setattr(sqlite_file, "_LOG_BYTES", 1 << 20)
    with closing(Database.open(sqlite_url, create=True)) as db:
        with db.write() as conn:
            state.put(conn, "large", "x" * (4 << 20))
        assert sqlite_file._log_is_long(db.file)

        def log_is_short_after_a_write():
            with db.write() as conn:
                state.put(conn, "count", state.get(conn, "count", int) + 1)
            return not sqlite_file._log_is_long(db.file)

        wait_until(log_is_short_after_a_write)
        assert min(file.stat().st_size for file in (db.file, Path(f"{db.file}-wal"))) > 4 << 20


def test_checkpoints_among_busy_writers_and_readers_lose_no_commit(sqlite_url, monkeypatch):
    monkeypatch.setattr(sqlite_file, "_LOG_BYTES", 0)
    with closing(Database.open(sqlite_url, create=True)) as db, ThreadPoolExecutor(3) as threads:

        def count(number):
            with db.write() as conn:
                state.put(conn, f"row {number}", "x" * 5_000)
            with db.read() as conn:
                return len(state.get(conn, f"row {number}", str))

        assert set(threads.map(count, range(600))) == {5_000}
        with db.read() as conn:
            assert conn.exec_driver_sql("PRAGMA integrity_check").scalar() == "ok"
            assert conn.exec_driver_sql("SELECT count(*) FROM state WHERE name LIKE 'row %'").scalar() == 600
