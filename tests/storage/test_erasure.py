import threading

import pytest
import sqlalchemy as sa

from models.graph import SEARCHERS
from storage import bulk, dead_letters, erasure, forgotten, schema
from storage.dead_letters import DeadLetter
from tests.rig.traces import traces
from tests.streams.folding import expected_views, feed, new_fold, put, take_lease, views

ANN, BOB = "ann-4711", "bob-4712"


def visit(user, tag):
    """A search, its click, and a click whose search never comes."""
    return [
        {"query": "red tent", "user": user, "id": f"s{tag}"},
        {"query_id": f"s{tag}", "ad": "a"},
        {"query_id": f"lost{tag}", "ad": "a", "user": user},
    ]


def refuse(db, value, key=None):
    with db.write() as conn:
        dead_letters.add(conn, [DeadLetter("queries", 0, 0, 1, key, value, "broken-json")])


def test_a_user_leaves_every_table_and_the_counts_and_other_users_stay(db):
    fold = new_fold(db)
    feed(db, fold, visit(ANN, 1) + visit(BOB, 2))
    put(db, visit(ANN, 3) + visit(BOB, 4))
    for user in (ANN, BOB):
        refuse(db, b'{"user": "%s", "que' % user.encode())
    everywhere = {"inbox", "id_windows", "waiting", "journal", "graph_queries", "dead_letters"}
    assert traces(db, ANN) == everywhere
    erasure.erase(db, ANN)
    assert (traces(db, ANN), traces(db, BOB)) == (set(), everywhere)

    feed(db, fold, [{"query_id": "s1", "ad": "a"}], visit(ANN, 5))
    refuse(db, b'{"user": "%s"}' % ANN.encode())
    assert traces(db, ANN) == set()
    assert views(db) == expected_views(
        [{"query": "red tent", "count": 5}, {"query": "red tent", "ad": "a", "count": 6}]
    )


@pytest.mark.parametrize("user", [ANN, "a-user-whose-id-is-too-long-to-be-inlined"])
@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
def test_a_user_leaves_the_stored_bytes_that_no_row_shows(db, user):
    fold, other = new_fold(db), user[::-1]
    repeat = {"query": "tent", "ad": "a", "id": "again"}
    feed(db, fold, [{"query": "tent", "id": "s1", "user": other}, repeat, repeat | {"user": user}])
    feed(db, fold, [repeat | {"id": "click", "user": user}, *visit(other, 2), *visit(user, 3)])
    erasure.erase(db, user)
    assert traces(db, user) == set()
    feed(db, fold, [{"query_id": "s2", "ad": "a"}], [*visit(user, 4), *visit(other, 5)])
    assert traces(db, user) == set()


def test_a_query_keeps_its_number_of_searchers(db):
    fold = new_fold(db)
    feed(db, fold, [{"query": "my rare illness", "user": ANN}])
    put(db, [{"query": "still queued", "user": ANN}])
    erasure.erase(db, ANN)
    fold.step()
    with db.read() as conn:
        assert bulk.select(conn, sa.select(*schema.queries.c[SEARCHERS])).null_count().row(0) == (0, 2, 2)


@pytest.mark.parametrize(
    ("user", "text", "is_named"),
    [
        ("ann", b'{"client": {"id": "ann"}, "query": 5}', True),
        ("ann", b'{"user": "ann', True),
        ("ann", b'{"user": "anna", "query": "\xff"}', False),
        ("zo\u00eb x", b'{"user": "zo\\u00eb x"}', True),
        ("ann lee", b"ann lee\ttent\tnot a date", True),
        ("1", b'{"user": 1}', True),
        ("1", b'{"user": 12, "count": 1}', False),
        ("ann", b'"\\' * 100_000, False),
    ],
    ids=range(8),
)
@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
def test_a_refused_text_names_a_user_only_as_a_whole_field(db, user, text, is_named):
    with db.write() as conn:
        forgotten.add(conn, user)
        assert forgotten.named_in(conn, [text]) == [is_named]


def test_an_erasure_waits_for_a_write_that_has_already_looked_who_is_forgotten(db):
    lease = take_lease(db, "fold")
    erasing = threading.Thread(target=erasure.erase, args=(db, ANN))
    with db.write(lease) as conn:
        erasing.start()
        erasing.join(0.5)
        assert forgotten.revision(conn) == 0
    erasing.join()
    with db.read() as conn:
        assert forgotten.revision(conn) > 0
