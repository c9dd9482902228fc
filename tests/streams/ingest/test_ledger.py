from types import SimpleNamespace

import pytest

from storage import catalogue, dead_letters, inbox, offsets
from streams.ingest.ledger import Batch, Ledger
from streams.kafka.cluster import Cluster
from streams.options import StreamOptions


@pytest.fixture
def ledger(db):
    with db.write() as conn:
        for topic in ("queries", "ads"):
            offsets.begin(conn, (topic, 0), "id", 0)
    return Ledger(db, Cluster("", ""), StreamOptions())


def batch(start, end, topic="queries"):
    fields = {"topic": topic, "partition": 0, "timestamp": 1, "headers": (), "value": b'{"query": "tent"}'}
    records = [SimpleNamespace(offset=offset, key=b"a%d" % offset, **fields) for offset in range(start, end)]
    return Batch((topic, 0), start, end, records)


def stored(db):
    with db.read() as conn:
        return inbox.load(conn).events


def test_records_are_stored_once_and_never_after_a_hole(ledger, db):
    assert [ledger.store([batch(*span)]) for span in ((0, 5), (0, 5), (3, 8), (9, 12))] == [True, True, True, False]
    assert stored(db) == 8


def test_a_worker_that_wakes_up_before_its_commit_adds_only_what_is_new(ledger, db, monkeypatch):
    write = db.write

    def overtaken():
        monkeypatch.setattr(db, "write", write)
        ledger.store([batch(0, 4)])
        return write()

    monkeypatch.setattr(db, "write", overtaken)
    ledger.store([batch(0, 6)])
    assert stored(db) == 6


@pytest.mark.parametrize("db_url", ["postgres"], indirect=True)
def test_a_record_that_the_database_refuses_is_set_aside_alone(ledger, db):
    with db.write() as conn:
        conn.exec_driver_sql("ALTER TABLE catalogue ADD CHECK (1 / (ad <> 'a3')::int = 1)")
    assert ledger.store([batch(0, 7, "ads"), batch(0, 2)])
    with db.read() as conn:
        assert len(catalogue.changes(conn)) == 6
        assert [(letter.offset, letter.cause) for letter in dead_letters.unpublished(conn).values()] == [
            (3, "refused-by-database")
        ]
    assert stored(db) == 2
