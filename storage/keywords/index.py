"""The word-to-query index. A word's queries lie in tiers of volume, so that its busiest are read first.

Tier t holds volumes above 2 ** (t - 1) and up to 2 ** t: a query moves only when its volume doubles.
"""

from typing import NamedTuple

import polars as pl
import sqlalchemy as sa

from models.graph import SEARCHERS
from models.keywords.corpus import volume
from models.keywords.traffic import CROWDED_ADS, Traffic
from storage import bulk, state
from storage.keywords.schema import postings
from storage.schema import clicks, queries

TALLIED = 2_000
"""How many of a word's busiest queries `tally` looks at."""
_SCANNED = 20_000
_ROWS_AT_ONCE = 50_000


class Search(NamedTuple):
    """The queries under `word` that also hold `text`, even inside a word, and may pass the two thresholds."""

    word: str
    text: str
    min_words: int
    min_searches: int

    def parameters(self) -> dict[str, object]:
        text = self.text.replace("/", "//").replace("%", "/%").replace("_", "/_")
        tier = (self.min_searches - 1).bit_length()
        return {"word": self.word, "pattern": f"%{text}%", "length": self.min_words, "tier": tier}


class Tally(NamedTuple):
    queries: int
    short: int
    rare: int
    """Long enough, but in too low a tier."""


def follow(conn: sa.Connection, changed: pl.DataFrame) -> pl.DataFrame:
    """Files the journal's `usable` rows, and returns those that are new or changed their tier."""
    before = _tier(volume(pl.col("searches") - pl.col("new_searches"), pl.col("clicks") - pl.col("new_clicks")))
    now = _tier(pl.col("volume"))
    moved = changed.filter(before.ne_missing(now))
    # A rebuild, which runs ahead of the journal, may have filed it in any tier on the way.
    _file(conn, moved, pl.int_ranges(pl.min_horizontal(before, now), pl.max_horizontal(before, now) + 1))
    return moved


def rebuild(conn: sa.Connection, rows: pl.DataFrame) -> None:
    """Files the graph's `usable` rows, wherever they were filed before."""
    _file(conn, rows, pl.int_ranges(0, _tier(pl.max_horizontal("searches", "clicks")) + 1))


def is_behind(conn: sa.Connection) -> bool:
    """Whether a rebuild has begun and not ended."""
    return state.get(conn, "keywords:rebuilding", bool)


def set_behind(conn: sa.Connection, behind: bool) -> None:
    state.put(conn, "keywords:rebuilding", behind)


def busiest(conn: sa.Connection, search: Search, limit: int) -> list[Traffic]:
    rows = conn.execute(_BUSIEST, search.parameters() | {"limit": limit})
    return list(map(Traffic._make, rows))


def tally(conn: sa.Connection, search: Search) -> Tally:
    """What the two thresholds keep `busiest` from finding."""
    return Tally._make(conn.execute(_TALLY, search.parameters()).one())


def _tier(volumes: pl.Expr) -> pl.Expr:
    """Null for a query without volume."""
    return pl.when(volumes > 0).then(64 - (volumes - 1).bitwise_leading_zeros().cast(pl.Int64))


def _file(conn: sa.Connection, rows: pl.DataFrame, former_tiers: pl.Expr) -> None:
    words = pl.col("words").list
    rows = rows.select(
        "query", tier=_tier(pl.col("volume")), former=former_tiers, length=words.len(), word=words.unique()
    )
    left = rows.explode("former").filter(pl.col("former") != pl.col("tier")).explode("word")
    bulk.delete(conn, postings, left.select("word", tier="former", query="query").sort("word", "tier", "query"))
    filed = rows.select("word", "tier", "query", "length").explode("word").sort("word", "tier", "query")
    for part in filed.iter_slices(_ROWS_AT_ONCE):
        bulk.upsert(conn, postings, part)


def _first(count: int, *conditions: sa.ColumnElement[bool]) -> sa.Subquery:
    under_word = postings.select().where(postings.c.word == sa.bindparam("word"), *conditions)
    return under_word.order_by(postings.c.tier.desc(), postings.c.query.desc()).limit(count).subquery()


def _holds_text(rows: sa.Subquery) -> sa.ColumnElement[bool]:
    return rows.c.query.like(sa.bindparam("pattern"), escape="/")


def _busiest() -> sa.Executable:
    rows = _first(_SCANNED, postings.c.tier >= sa.bindparam("tier"))
    long = sa.select(rows.c.query).where(rows.c.length >= sa.bindparam("length"), _holds_text(rows))
    found = long.limit(sa.bindparam("limit")).subquery()
    clicked = sa.select(clicks.c.ad).where(clicks.c.query == queries.c.query).correlate(queries)
    ads = sa.select(sa.func.count()).select_from(clicked.limit(CROWDED_ADS).subquery()).scalar_subquery()
    users = sa.case(*((queries.c[name].is_(None), count) for count, name in enumerate(SEARCHERS)), else_=len(SEARCHERS))
    counts, facts = (
        queries.c["query", "searches", "clicks"],
        queries.c["fast", "slow", "bid_on", "competition", "trend"],
    )
    columns = *counts, sa.case((queries.c.clicks > 0, ads), else_=0), users, *facts
    return sa.select(*columns).join_from(found, queries, found.c.query == queries.c.query)


def _tally() -> sa.Executable:
    rows = _first(TALLIED)
    short, rare = rows.c.length < sa.bindparam("length"), rows.c.tier < sa.bindparam("tier")
    counts = sa.func.count(), sa.func.count().filter(short), sa.func.count().filter(~short, rare)
    return sa.select(*counts).select_from(rows).where(_holds_text(rows))


_BUSIEST, _TALLY = _busiest(), _tally()
