from storage.keywords import index
from tests.streams.keywords.shop import Shop


def test_a_searchs_text_is_not_a_pattern(db):
    queries = ["50% off a/v", "50 days off a/v", "a_b off", "axb off", "c\\d off"]
    Shop(db, topics=0).learn([{"query": query} for query in queries])
    with db.read() as conn:
        for text, wanted in {"50% off a/v": 0, "a_b": 2, "c\\d": 4}.items():
            assert [row.query for row in index.busiest(conn, index.Search("off", text, 1, 1), 9)] == [queries[wanted]]
