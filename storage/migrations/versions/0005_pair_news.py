"""Word pairs that wait to be merged, and the view that counts them. Times that nothing read are dropped."""

import sqlalchemy as sa
from alembic import op

from storage.schema import SERIAL

revision = "0005"
down_revision = "0004"

_SQLITE_NEWS = """
    SELECT json_extract(value, '$.a') AS word_a, json_extract(value, '$.b') AS word_b,
           sum(json_extract(value, '$.n')) AS searches
    FROM graph_pair_news, json_each(pairs) GROUP BY 1, 2
"""
_POSTGRESQL_NEWS = """
    SELECT a COLLATE "C" AS word_a, b COLLATE "C" AS word_b, sum(n)::bigint AS searches
    FROM graph_pair_news, json_to_recordset(pairs::json) AS pair(a text, b text, n bigint) GROUP BY 1, 2
"""
_WORD_PAIRS = """
    SELECT word_a, word_b, searches FROM graph_pairs p WHERE {without_news}
    UNION ALL
    SELECT n.word_a, n.word_b, n.searches + coalesce(p.searches, 0)
    FROM ({news}) n LEFT JOIN graph_pairs p ON p.word_a = n.word_a AND p.word_b = n.word_b
    WHERE n.searches + coalesce(p.searches, 0) > 0
"""
# Each in the one form for which that database does not go through all the news for every pair. Words hold no spaces.
_SQLITE_WITHOUT = "word_a || ' ' || word_b NOT IN (SELECT word_a || ' ' || word_b FROM ({news}))"
_POSTGRESQL_WITHOUT = "NOT EXISTS (SELECT 1 FROM ({news}) n WHERE p.word_a = n.word_a AND p.word_b = n.word_b)"


def _word_pairs(news: str, without_news: str) -> str:
    return "VIEW word_pairs AS " + _WORD_PAIRS.format(news=news, without_news=without_news.format(news=news))


def upgrade() -> None:
    op.create_table(
        "graph_pair_news",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("part", sa.Integer(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("pairs", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("graph_pair_news_by_part", "graph_pair_news", ["part"])
    if op.get_bind().dialect.name == "postgresql":
        op.execute("ALTER TABLE graph_pair_news ALTER pairs SET STORAGE EXTERNAL")  # too short-lived to compress
        op.execute(f"CREATE OR REPLACE {_word_pairs(_POSTGRESQL_NEWS, _POSTGRESQL_WITHOUT)}")
    else:
        op.execute("DROP VIEW word_pairs")
        op.execute(f"CREATE {_word_pairs(_SQLITE_NEWS, _SQLITE_WITHOUT)}")
    for table, column in (("offsets", "moved"), ("cursors", "moved"), ("journal", "folded"), ("published", "sent")):
        op.execute(f"ALTER TABLE {table} DROP COLUMN {column}")
