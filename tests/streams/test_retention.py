import pytest
import sqlalchemy as sa

from models.keywords.options import KeywordOptions
from storage import graph, schema
from storage.keywords.schema import postings
from streams import retention
from streams.keywords.learner import KeywordsLearner
from tests.streams.folding import expected_views, feed, new_fold, take_lease, views

OLD = [
    {"query": "red tent pegs", "count": 9},
    {"query": "red tent pegs", "ad": "a"},
    {"query": "only click", "ad": "b"},
]
TOUCHED = [{"query": "red tent", "count": 2}, {"query": "red tent", "ad": "a"}]


@pytest.fixture
def aged(db):
    """A graph in which `OLD` was last seen 31 days ago."""
    feed(db, new_fold(db), OLD + TOUCHED)
    KeywordsLearner(db, take_lease(db, "keywords"), KeywordOptions(topics=0)).step()
    with db.write() as conn:
        conn.execute(schema.queries.update().values(seen=schema.queries.c.seen - 31))
    feed(db, new_fold(db), TOUCHED)
    return db


@pytest.mark.parametrize("days", [None, 32])
def test_nothing_is_deleted_by_default_or_before_its_time(aged, days):
    new_fold(aged, retention_days=days).step()
    assert views(aged) == expected_views(OLD + 2 * TOUCHED)


def test_a_query_past_the_retention_leaves_every_view_and_the_totals_keep_it(aged, monkeypatch):
    monkeypatch.setattr(retention, "_QUERIES_AT_ONCE", 1)
    monkeypatch.setattr(retention, "_BETWEEN_PAGES", 0)
    fold = new_fold(aged, retention_days=30)
    for _ in range(3):
        fold.step()
    assert views(aged) == expected_views(2 * TOUCHED)
    feed(aged, fold, OLD[:1])
    assert views(aged) == expected_views(OLD[:1] + 2 * TOUCHED)
    with aged.read() as conn:
        assert (graph.totals(conn).queries, graph.totals(conn).searches) == (2, 22)
        assert set(conn.scalars(sa.select(postings.c.query))) == {"red tent"}
