import random
from contextlib import closing

import polars as pl
import pytest
import sqlalchemy as sa

from storage import bulk, schema
from storage.database import Database

TEXTS = [
    "",
    "NULL",
    "null",
    'a"b',
    "a\\b",
    "\\",
    "{x,y}",
    "%s",
    "?",
    "'; --",
    " a ",
    "\n",
    "größe",
    "跑",
    "😀",
    "7",
    "Z",
]


def test_sqlite_deletes_by_the_whole_key_however_many_rows_share_its_start(sqlite_url):
    rows = pl.DataFrame({"topic": "rankings", "key": [f"query {number}" for number in range(5_000)]})
    with closing(Database.open(sqlite_url, create=True)) as db, db.write() as conn:
        bulk.upsert(conn, schema.published, rows)
        instructions = []
        conn.connection.set_progress_handler(lambda: instructions.append(1), 1)
        bulk.delete(conn, schema.published, rows["topic", "key"].head(2))
        assert len(instructions) < 500
        assert conn.scalar(sa.select(sa.func.count()).select_from(schema.published)) == 4_998


def test_any_text_comes_back_as_it_went_in(db):
    rows = pl.DataFrame({"query": TEXTS, "ad": TEXTS[::-1], "clicks": range(len(TEXTS))})
    with db.write() as conn:
        bulk.upsert(conn, schema.clicks, rows)
        for keys in (rows.select("query"), rows.select("query", "ad")):
            assert bulk.fetch(conn, schema.clicks, keys, rows.columns).sort("clicks").equals(rows)
    assert pl.concat(bulk.scan(db, schema.clicks, ["clicks"], rows=4)).equals(rows.sort("query"))


def test_nulls_flags_floats_and_bytes_come_back_as_they_went_in(db):
    rows = pl.DataFrame({"query": ["a", "b"], "searches": [2**62, 0], "clicks": 0, "fast": [0.1 + 0.2, None]})
    rows = rows.with_columns(bid_on=pl.Series([None, True]), seen=pl.Series([1, 2]))
    blocks = pl.DataFrame({"source": "s", "block": [1, 2], "bits": [bytes(range(256)), b""]})
    with db.write() as conn:
        for table, frame in ((schema.queries, rows), (schema.source_rows, blocks)):
            bulk.upsert(conn, table, frame)
            assert bulk.select(conn, sa.select(*table.c[tuple(frame.columns)]).order_by(*table.primary_key)).equals(
                frame
            )


def test_a_key_with_a_nul_finds_nothing(db):
    with db.write() as conn:
        bulk.upsert(conn, schema.seeds, pl.DataFrame({"seed": ["a"]}))
        assert bulk.fetch(conn, schema.seeds, pl.DataFrame({"seed": ["a\0b"]})).is_empty()


@pytest.mark.parametrize(("rule", "merged"), [(bulk.ADD, sum), (bulk.LEAST, min), (bulk.KEEP, lambda pair: pair[0])])
def test_upserts_and_deletes_agree_with_a_dictionary(db, rule, merged):
    rng, expected = random.Random(0), {}
    with db.write() as conn:
        for size in (1, 250, 777):
            batch = {(f"q{rng.randrange(40)}", f"a{rng.randrange(40)}"): rng.randrange(9) for _ in range(size)}
            rows = pl.DataFrame([(*key, n) for key, n in batch.items()], ["query", "ad", "clicks"], orient="row")
            bulk.upsert(conn, schema.clicks, rows, {"clicks": rule})
            expected |= {key: merged((expected[key], n)) if key in expected else n for key, n in batch.items()}
        bulk.delete(conn, schema.clicks, pl.DataFrame({"query": ["q1", "absent"]}))
        stored = {(query, ad): n for query, ad, n, _ in conn.execute(schema.clicks.select())}
    assert stored == {key: n for key, n in expected.items() if key[0] != "q1"}
