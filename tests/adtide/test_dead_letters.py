"""`adtide dead-letters`, on letters that the real decoder and fold have refused."""

import json
from types import SimpleNamespace

import pytest

from storage import dead_letters, graph, inbox, offsets, triage
from storage.dead_letters import DeadLetter
from streams import wire
from streams.ingest.records import read_events
from streams.kafka.cluster import Cluster
from streams.resend import Resent, resend
from tests.streams.folding import feed, new_fold, views

MAPPING = '[topics.queries]\nfields = { query = "q" }\n'


@pytest.fixture
def ingest(db):
    """Stores records as the worker would."""
    with db.write() as conn:
        offsets.bind(conn, offsets.Binding("cluster", "adtide."))

    def store(topic, *values):
        place = {"topic": f"adtide.{topic}", "partition": 0, "timestamp": 1, "key": None, "headers": ()}
        values = (value if isinstance(value, bytes) else json.dumps(value).encode() for value in values)
        records = [SimpleNamespace(**place, offset=offset, value=value) for offset, value in enumerate(values)]
        [(events, letters)] = read_events(records, wire.Search if topic == "queries" else wire.Click, {})
        with db.write() as conn:
            inbox.put(conn, [inbox.Parcel.of(events, 1)])
            dead_letters.add(conn, letters)

    return store


def drain(fold):
    while fold.step():
        pass


def test_letters_are_grouped_by_cause_and_shown_as_text(cli, db_url, ingest):
    ingest("queries", *({"q": f"tent {n}"} for n in range(5)), b"\x1b[2J[red]\xff")
    found = cli.json("dead-letters", "--samples", 2, db=db_url)
    assert found["total"] == 6
    assert [(each["cause"], each["total"]) for each in found["causes"]] == [("missing-field", 5), ("not-utf8", 1)]
    assert [(each["offset"], each["value"]) for each in found["causes"][0]["samples"]] == [
        (4, '{"q": "tent 4"}'),
        (3, '{"q": "tent 3"}'),
    ]
    shown = cli("dead-letters", "--cause", "not-utf8", db=db_url).stdout
    assert r"\x1b[2J[red]\xff" in shown
    assert "missing-field" not in shown


def test_after_a_fix_each_letter_counts_once_however_often_it_is_sent(cli, db, db_url, ingest):
    ingest("queries", {"q": "tent"}, {"q": "tent"}, b"{broken")
    cli.settings["db"] = db_url
    assert cli.json("dead-letters", "--resend") == {"resent": 0, "still_refused": 3, "not_events": 0}
    (cli.folder / "adtide.toml").write_text(MAPPING)
    assert cli.json("dead-letters", "--resend")["resent"] == 2
    assert "Sent 0 again. 1 are still refused" in cli("dead-letters", "--resend").stdout
    drain(new_fold(db))
    assert views(db)["query_volumes"] == {("tent",): 2}
    with db.read() as conn:
        assert [(each.total, each.kept) for each in triage.groups(conn, 0)] == [(2, 0), (1, 1)]


def test_a_click_whose_search_came_too_late_counts_when_sent_again(db, ingest, monkeypatch):
    ingest("clicks", {"ad": "a1", "query_id": "s1", "id": "c1"})
    monkeypatch.setattr("streams.fold._EXPIRY_EVERY", 0)
    hasty = new_fold(db, window_minutes=1e-9)
    drain(hasty)
    fold = new_fold(db)
    feed(db, fold, [{"query": "tent", "id": "s1"}])
    assert resend(db, Cluster("")) == Resent(resent=1)
    drain(fold)
    assert views(db)["query_clicks"] == {("tent", "a1"): 1}


def test_an_old_catalogue_entry_and_a_row_of_a_file_are_never_sent_again(db):
    letters = [
        DeadLetter("adtide.ads", 0, 0, 1, b"a1", b'{"status": "active"}', "too-large"),
        DeadLetter("log.jsonl", None, None, 1, None, b'{"query": "tent"}', "bad-time"),
    ]
    with db.write() as conn:
        dead_letters.add(conn, letters)
    assert resend(db, Cluster("")) == Resent(not_events=2)


def test_the_bad_lines_of_a_packed_letter_stay_letters(db):
    packed = DeadLetter("adtide.queries", 0, 0, 1, None, b'{"query": "tent"}\n{broken\n', "refused-by-database")
    with db.write() as conn:
        dead_letters.add(conn, [packed])
    assert resend(db, Cluster("")).resent == 1
    drain(new_fold(db))
    with db.read() as conn:
        assert graph.totals(conn).searches == 1
        assert [kept.letter.value for kept in triage.pending(conn, 0, None)] == [b"{broken"]
