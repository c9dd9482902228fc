import socket
import subprocess
from contextlib import closing

import psycopg
import pytest

from storage import database, leases
from streams.tenure import Tenure
from tests.streams.folding import take_lease


def test_only_the_lease_of_a_process_that_died_here_is_inherited(db, monkeypatch):
    monkeypatch.setattr(leases, "SECONDS", 600)
    with subprocess.Popen(["true"]) as ended:
        pass
    holders = {"dead": f"{socket.gethostname()}:{ended.pid}", "alive": f"{socket.gethostname()}:1"}
    holders["far"] = f"elsewhere:{ended.pid}"
    with db.write() as conn:
        for name, holder in holders.items():
            leases.acquire(conn, name, holder)
    assert Tenure.take(db, "dead") is None
    taken = {name: tenure for name in holders if (tenure := Tenure.take(db, name, inherit=True))}
    assert list(taken) == ["dead"]
    taken["dead"].close()


def test_a_long_write_ends_with_its_lease_renewed(db, monkeypatch):
    lease = take_lease(db, "fold")
    monkeypatch.setattr(leases, "RENEW_EVERY", 0)
    with db.write(lease) as conn:
        conn.exec_driver_sql("UPDATE leases SET expires = 0")
    with db.read() as conn:
        assert "fold" in leases.holders(conn)


@pytest.mark.parametrize("db_url", ["postgres"], indirect=True)
def test_a_holder_that_froze_in_mid_statement_loses_its_locks(db, db_url, monkeypatch, wait_until):
    monkeypatch.setattr(database, "_END_FROZEN_WRITERS", database._END_FROZEN_WRITERS.replace("'7 s'", "'0 s'"))
    take_lease(db, "fold")
    with db.write() as conn:
        conn.exec_driver_sql("UPDATE leases SET expires = 0")
    with closing(psycopg.connect(db_url, application_name="adtide")) as frozen:
        frozen.execute("UPDATE leases SET expires = 1")
        frozen.pgconn.enter_pipeline_mode()  # a statement that is sent, but never ended
        frozen.pgconn.send_query_params(b"SELECT 1", None)
        frozen.pgconn.send_flush_request()
        frozen.pgconn.flush()
        frozen.pgconn.get_result()

        def awaits_its_client():
            with db.read() as conn:
                activity = f"SELECT state, wait_event FROM pg_stat_activity WHERE pid = {frozen.info.backend_pid}"
                return conn.exec_driver_sql(activity).one() == ("active", "ClientRead")

        wait_until(awaits_its_client)
        wait_until(lambda: Tenure.take(db, "fold")).close()
