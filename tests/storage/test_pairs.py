import random
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import combinations

import polars as pl
import pytest

from storage import pairs, schema
from storage.database import Database
from streams import merging
from streams.merging import Merging
from tests.streams.folding import views

WORDS = ["a", "7", "007", "1e3", "null", "Z", "é", "跑步", "😀", 'q"x', "b\\", "%s", "{", "[]", "tent", "red"]


def add(db, rows):
    with db.write() as conn:
        pairs.add(conn, pl.DataFrame(rows, {"word_a": str, "word_b": str, "searches": int}, orient="row"))


def stored(db, table):
    with db.read() as conn:
        return conn.execute(table.select()).all()


@pytest.mark.parametrize("most", [0, 40, 10_000])
def test_the_view_is_exact_whatever_has_been_merged(db, monkeypatch, most):
    monkeypatch.setattr(pairs, "MOST_NEWS", most)
    chance, truth = random.Random(most), Counter()
    for _ in range(30):
        drawn = {tuple(sorted(chance.sample(WORDS, 2))) for _ in range(chance.randrange(50))}
        counts = {pair: chance.choice([1, 2**40, -truth[pair]]) for pair in sorted(drawn)}
        rows = [(*pair, count) for pair, count in counts.items()]
        add(db, rows)
        truth.update(counts)
        assert views(db)["word_pairs"] == +truth
        while pairs.merge_part(db, leaving=most):
            pass
        assert views(db)["word_pairs"] == +truth
        assert sum(row.length for row in stored(db, schema.pair_news)) <= most

    Merging(db).finish()
    assert not stored(db, schema.pair_news)
    assert {(a, b): count for a, b, count in stored(db, schema.pairs)} == +truth


def test_the_work_of_reading_the_view_grows_no_faster_than_the_pairs(sqlite_url):
    def instructions(size):
        add(db, [(f"a{number}", f"b{size}", 1) for number in range(size)])
        Merging(db).finish()
        add(db, [(f"a{number}", f"c{size}", 1) for number in range(size)])
        counted = []
        with closing(sqlite3.connect(db.file)) as analyst:
            analyst.set_progress_handler(lambda: counted.append(1), 100)
            analyst.execute("SELECT * FROM word_pairs").fetchall()
        return len(counted)

    with closing(Database.open(sqlite_url, create=True)) as db:
        assert 15 * instructions(200) > instructions(2_000)


def test_mergers_beside_each_other_and_the_fold_count_nothing_twice(db, monkeypatch):
    monkeypatch.setattr(pairs, "MOST_NEWS", 100)
    rows = [(*pair, 1) for pair in combinations(sorted(WORDS), 2)]
    with ThreadPoolExecutor(3) as threads:
        merges = []
        for _ in range(25):
            add(db, rows)
            merges += [threads.submit(pairs.merge_part, db) for _ in range(6)]
    assert sum(merge.result() for merge in merges)
    assert views(db)["word_pairs"] == {(a, b): 25 for a, b, _ in rows}


def test_news_is_merged_in_time_and_a_pair_without_searches_leaves(db, monkeypatch, wait_until):
    monkeypatch.setattr(merging, "_EVERY", 0)
    for searches, left in ((3, [("red", "tent", 3)]), (-3, [])):
        add(db, [("red", "tent", searches)])
        Merging(db).step(added=False)
        wait_until(lambda: not stored(db, schema.pair_news))
        assert stored(db, schema.pairs) == left
