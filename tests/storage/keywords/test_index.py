import random
from collections import Counter

import sqlalchemy as sa

from storage.keywords import index
from tests.streams.keywords.shop import Shop


def test_the_index_holds_each_query_once_under_each_word_whatever_the_batches(db):
    rng, shop = random.Random(1), Shop(db, topics=0)
    searches, clicks = Counter(), Counter()
    for _ in range(25):
        events = []
        for _ in range(8):
            query, count = " ".join(rng.choices("abc", k=rng.randint(1, 3))), rng.choice((1, 1, 2, 40))
            is_click = rng.random() < 0.4  # a first search then lowers the volume of a query known from clicks
            events.append({"query": query, "count": count} | ({"ad": "x"} if is_click else {}))
            (clicks if is_click else searches)[query] += count
        shop.feed(events)
        if rng.random() < 0.5:
            shop.learner.step()
    shop.run()
    volumes = {query: searches[query] or clicks[query] for query in searches + clicks}
    expected = {(word, (volume - 1).bit_length(), query) for query, volume in volumes.items() for word in query.split()}
    with db.read() as conn:
        assert set(conn.execute(sa.text("SELECT word, tier, query FROM keyword_postings"))) == expected
        found = index.busiest(conn, index.Search("a", "", min_words=1, min_searches=1), 5)
    tiers = sorted((tier for word, tier, _ in expected if word == "a"), reverse=True)
    assert sorted(((row.volume - 1).bit_length() for row in found), reverse=True) == tiers[:5]


def test_a_searchs_text_is_not_a_pattern(db):
    queries = ["50% off a/v", "50 days off a/v", "a_b off", "axb off", "c\\d off"]
    Shop(db, topics=0).learn([{"query": query} for query in queries])
    with db.read() as conn:
        for text, wanted in {"50% off a/v": 0, "a_b": 2, "c\\d": 4}.items():
            assert [row.query for row in index.busiest(conn, index.Search("off", text, 1, 1), 9)] == [queries[wanted]]
