import json
import math
import random

import polars as pl
import pytest
import sqlalchemy as sa

from models.fingerprints import fingerprint
from models.graph import DECAY_SECONDS, SEARCHERS, SOMEBODY
from storage import dead_letters, forgotten, graph, inbox, journal, waiting
from storage.database import Database
from storage.leases import LeaseLostError
from streams import fold as fold_module
from tests.streams.folding import expected_views, feed, frame, new_fold, put, take_lease, views

WORDS = ["red", "Shoes", "größe", "c++", 'say"hi', "back\\slash", "null", "NULL", "{a,b}", "跑步鞋", "z", "É", "100%"]


def random_events(rng, length):
    for _ in range(length):
        event = {"query": " ".join(rng.choices(WORDS, k=rng.randint(1, 4))), "count": rng.choice([0, 1, 1, 7])}
        yield event | rng.choice([{}, {"ad": rng.choice(["a", 17, 'x"\\'])}]) | {"user": f"u{rng.randrange(5)}"}


def query_row(db, query):
    with db.read() as conn:
        return graph.queries(conn, pl.Series([query])).row(0, named=True)


def totals(db):
    with db.read() as conn:
        return graph.totals(conn)


def letters(db):
    with db.read() as conn:
        return list(dead_letters.unpublished(conn).values())


@pytest.mark.parametrize("seed", range(2))
def test_the_views_equal_a_plain_count_however_events_are_batched(db, seed):
    rng = random.Random(seed)
    batches = [list(random_events(rng, rng.choice([1, 20, 600]))) for _ in range(6)]
    feed(db, new_fold(db), *batches)
    expected = expected_views(event for batch in batches for event in batch)
    assert views(db) == expected
    assert totals(db).searches == expected["query_volumes"].total()
    assert totals(db).clicks == expected["query_clicks"].total()


def test_word_pairs_are_exact_when_a_batch_is_cut_into_slices(db, monkeypatch):
    monkeypatch.setattr("models.graph._PAIRS_AT_ONCE", 50)
    events = list(random_events(random.Random(0), 100))
    feed(db, new_fold(db), events)
    assert views(db) == expected_views(events)


def test_an_id_counts_once_within_its_topic_and_across_restarts(db):
    search, click = {"query": "tent", "id": 1}, {"query": "tent", "ad": "a", "id": "1"}
    feed(db, new_fold(db), [search, search, click], [search])
    feed(db, new_fold(db), [click, search, {"query": "tent"}, {"query": "tent"}])
    assert (totals(db).searches, totals(db).clicks, totals(db).repeats) == (3, 1, 4)


def test_ids_with_one_fingerprint_are_still_told_apart(db, monkeypatch):
    monkeypatch.setattr("storage.id_window.fingerprints", lambda keys: keys.str.len_bytes().cast(pl.Int64).to_numpy())
    feed(db, new_fold(db), [{"query": "tent", "id": "a"}], [{"query": "tent", "id": "b"}])
    assert totals(db).searches == 2


def test_the_window_of_ids_is_bounded(db):
    fold = new_fold(db, window_ids=20)
    feed(db, fold, *([{"query": "tent", "id": 10 * batch + n} for n in range(10)] for batch in range(6)))
    feed(db, fold, [{"query": "tent", "id": 0}, {"query": "tent", "id": 40}])
    assert totals(db).searches == 61
    with db.read() as conn:
        assert conn.scalar(sa.text("SELECT count(*) FROM id_windows")) == 3


@pytest.mark.parametrize("order", [(0, 1), (1, 0), (2,)])
def test_a_click_finds_its_search_whichever_comes_first(db, order):
    search, click = {"query": "Tent", "id": "q1", "user": "ann"}, {"ad": "a", "query_id": "q1"}
    for batch in order:
        feed(db, new_fold(db), [[search], [click], [click, search]][batch])
    assert views(db)["query_clicks"] == {("tent", "a"): 1}
    with db.read() as conn:
        assert journal.read(conn, 0).events["user"].to_list() == ["ann", "ann"]
        assert waiting.count(conn) == 0


def test_a_reused_query_id_marks_no_repeat_and_joins_the_last_search_before_the_click(db):
    searches = [{"query": query, "query_id": "s", "ts": ts} for query, ts in [("tent", 10), ("stove", 20), ("map", 30)]]
    feed(db, new_fold(db), searches, [{"ad": "a", "query_id": "s", "ts": ts} for ts in (5, 25)])
    assert totals(db).searches == 3
    assert views(db)["query_clicks"] == {("tent", "a"): 1, ("stove", "a"): 1}


def test_a_click_whose_search_never_comes_becomes_a_dead_letter(db, monkeypatch, wait_until):
    monkeypatch.setattr(fold_module, "_EXPIRY_EVERY", 0)
    fold = new_fold(db, window_minutes=0.002)
    feed(db, fold, [{"ad": "a", "query_id": "lost"}])
    [letter] = wait_until(lambda: fold.step() or letters(db))
    assert (letter.cause, json.loads(letter.value)["query_id"]) == ("query-not-found", "lost")
    assert totals(db).clicks == 0


def test_an_outage_does_not_close_the_window(db, monkeypatch):
    fold = new_fold(db)
    feed(db, fold, [{"ad": "a", "query_id": "q1"}])
    a_day_later = fold_module.time.monotonic() + 86_400
    monkeypatch.setattr(fold_module.time, "monotonic", lambda: a_day_later)
    fold.step()
    fold.step()
    feed(db, fold, [{"query": "tent", "id": "q1"}])
    assert totals(db).clicks == 1


def test_a_row_of_a_file_counts_once_as_a_search_and_once_as_a_click(db):
    def rows(source, numbers, **event):
        events = frame([{"query": "tent", **event}] * len(numbers))
        return events.with_columns(source=pl.lit(source), row=pl.Series(numbers))

    batches = rows("f", [1, 2, 2, 90_000]), rows("f", [2, 3, 90_000]), rows("f", [2], ad="a"), rows("g", [1])
    feed(db, new_fold(db), *batches)
    assert (totals(db).searches, totals(db).clicks) == (5, 1)


def test_decayed_volumes_do_not_depend_on_order_and_span_decades(db):
    old, new = {"ts": "2006-03-01", "count": 1000}, {"ts": "2026-03-01", "count": 3}
    feed(db, new_fold(db), [{"query": "a"} | old, {"query": "b"} | new], [{"query": "a"} | new, {"query": "b"} | old])
    for query in "ab":
        assert math.exp(query_row(db, query)["fast"] - totals(db).clock / DECAY_SECONDS["fast"]) == pytest.approx(3)


def test_undated_events_move_neither_the_clock_nor_a_decayed_volume(db):
    feed(db, new_fold(db), [{"query": "tent"}])
    assert totals(db).clock is None
    assert query_row(db, "tent")["slow"] is None


def test_up_to_three_distinct_searchers_are_kept(db):
    fold = new_fold(db)
    for users, expected in [("aa", 1), ("ab", 2), ("bab", 2), ("cde", 3)]:
        feed(db, fold, [{"query": "tent", "user": user} for user in users])
        assert len({query_row(db, "tent")[name] for name in SEARCHERS} - {None}) == expected


def test_a_vendors_facts_outlast_later_searches(db):
    export = frame([{"query": "tent", "count": 0}]).with_columns(bid_on=True, competition=pl.lit(0.3, pl.Float32))
    feed(db, new_fold(db), export, [{"query": "tent"}, {"query": "map"}])
    row = query_row(db, "tent")
    assert (row["searches"], row["bid_on"], row["competition"]) == (1, True, 0.3)


def test_a_forgotten_users_events_count_without_the_user(db):
    with db.write() as conn:
        forgotten.add(conn, "ann")
    feed(db, new_fold(db), [{"query": "tent", "user": "ann"}, {"query": "tent", "user": "bob"}])
    with db.read() as conn:
        assert journal.read(conn, 0).events["user"].to_list() == [None, "bob"]


def test_a_forgotten_users_query_does_not_pass_for_one_whose_searchers_are_unknown(db):
    with db.write() as conn:
        forgotten.add(conn, "ann")
    feed(db, new_fold(db), [{"query": "my secret", "user": "ann"}] * 3)
    assert [query_row(db, "my secret")[name] for name in SEARCHERS] == [fingerprint(SOMEBODY), None, None]


def test_a_fold_that_lost_its_lease_stores_nothing(db):
    frozen = new_fold(db)
    take_lease(db, "fold")
    with pytest.raises(LeaseLostError):
        feed(db, frozen, [{"query": "tent"}])
    assert totals(db).searches == 0


def test_a_full_journal_waits_for_a_live_learner_but_not_for_an_absent_one(db):
    fold = new_fold(db, journal_mb=0)
    with db.write() as conn:
        journal.follow(conn, "ads")
        journal.follow(conn, "absent")
    take_lease(db, "ads")
    feed(db, fold, [{"query": "tent"}], [{"query": "map"}])
    assert totals(db).searches == 1
    with db.write() as conn:
        journal.advance(conn, "ads", 1)
    assert fold.step()
    with db.read() as conn, pytest.raises(journal.JournalGapError):
        journal.read(conn, journal.cursor(conn, "absent"))


def test_an_event_that_the_database_refuses_is_set_aside_alone(postgres_url):
    db = Database.open(postgres_url, create=True)
    with db.write() as conn:
        conn.execute(sa.text("CREATE INDEX poison ON graph_queries ((1 / (length(query) - 6)))"))
    for queries in (["a", "b", "poison", "c", "d"], ["e"]):
        put(db, [{"query": query, "id": query} for query in queries])
    feed(db, new_fold(db), [])
    assert views(db)["query_volumes"] == {(query,): 1 for query in "abcde"}
    assert [(letter.cause, json.loads(letter.value)["query"]) for letter in letters(db)] == [
        ("refused-by-database", "poison")
    ]
    with db.read() as conn:
        assert inbox.load(conn).events == 0
    db.close()
