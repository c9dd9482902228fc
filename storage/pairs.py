"""The counts of word pairs: the graph's most numerous rows, of which each batch changes some on nearly every page.

So a batch's counts are first stored whole, as news in a few parts, and each part is merged once much has gathered in
it. The view `word_pairs` adds the news to the table, and so is exact at every commit.
"""

import polars as pl
import sqlalchemy as sa

from storage import bulk
from storage.database import Database
from storage.dialects import is_sqlite
from storage.schema import pair_news, pairs

MOST_NEWS = 500_000
"""The counts that may wait unmerged. Past twice as many, `add` merges what it is given."""

_PARTS = 32
_KEY = ("word_a", "word_b")
_NEWS = pl.Schema({"a": pl.String(), "b": pl.String(), "n": pl.Int64()})
_SIZES = sa.select(pair_news.c.part, sa.func.sum(pair_news.c.length)).group_by(pair_news.c.part)


def add(conn: sa.Connection, counts: pl.DataFrame) -> None:
    """Takes `word_a`, `word_b` and `searches`. Negative ones must not overtake the news that they take back."""
    if sum(_sizes(conn).values()) + counts.height > 2 * MOST_NEWS and (counts["searches"] > 0).all():
        _count(conn, counts)
    elif counts.height:
        news = pl.struct(a="word_a", b="word_b", n="searches").struct.json_encode().str.join(",")
        parts = counts.group_by(part=pl.col("word_a").hash() % _PARTS).agg(length=pl.len(), pairs="[" + news + "]")
        conn.execute(pair_news.insert(), parts.to_dicts())


def merge_part(db: Database, leaving: int = 0) -> bool:
    """Merges the fullest part if more than `leaving` counts wait, and says whether it did.

    It needs no lease, so that it can run beside the fold: only the transaction that deletes news gets to count it.
    """
    with db.read() as conn:
        sizes = _sizes(conn)
    if sum(sizes.values()) <= leaving:
        return False
    taken = pair_news.delete().filter_by(part=max(sizes, key=sizes.__getitem__)).returning(pair_news.c.pairs)
    with db.write() as conn:
        news = pl.read_json(f"[{','.join(text[1:-1] for text in conn.scalars(taken))}]".encode(), schema=_NEWS)
        _count(conn, news.group_by(word_a="a", word_b="b").agg(searches=pl.col("n").sum()))
    return True


def _sizes(conn: sa.Connection) -> dict[int, int]:
    return {part: length for part, length in conn.execute(_SIZES)}  # noqa: C416


def _count(conn: sa.Connection, counts: pl.DataFrame) -> None:
    if not is_sqlite(conn):  # two writers of the same rows could deadlock
        conn.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('adtide pairs'))")
    bulk.upsert(conn, pairs, counts, {"searches": bulk.ADD})
    if (lowered := counts.filter(pl.col("searches") <= 0)).height:
        bulk.delete(conn, pairs, bulk.fetch(conn, pairs, lowered.select(_KEY)).filter(searches=0).select(_KEY))
