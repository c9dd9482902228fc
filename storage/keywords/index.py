"""The word-to-query index. A word's queries lie in tiers of volume, so that its busiest are read first.

Tier t holds volumes above 2 ** (t - 1) and up to 2 ** t: a query moves only when its volume doubles.
"""

from typing import NamedTuple

import msgspec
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
_KEY = ("word", "tier", "query")


class Search(NamedTuple):
    """The queries under `word` that also hold `text`, even inside a word, and may pass the two thresholds."""

    word: str
    text: str
    min_words: int
    min_searches: int

    def parameters(self) -> dict[str, object]:
        text = self.text.replace("/", "//").replace("%", "/%").replace("_", "/_")
        return {"word": self.word, "pattern": f"%{text}%", "length": self.min_words, "tier": tier_of(self.min_searches)}


class Tally(NamedTuple):
    queries: int
    short: int
    rare: int
    """Long enough, but in too low a tier."""


class Standing(msgspec.Struct, frozen=True):
    """How the index differs from the journal at the learner's cursor."""

    unfiled_after: int | None = None
    """Rare queries of later batches may be missing."""
    ahead_until: int = 0
    """Queries may be filed as they stood at any batch up to this one."""


def tier_of(searches: int) -> int:
    return (searches - 1).bit_length()


def moved(changed: pl.DataFrame) -> pl.DataFrame:
    """Those of the journal's `usable` rows that are new or changed their tier."""
    return changed.filter(_TIER_BEFORE.ne_missing(_TIER))


def from_before(rows: pl.DataFrame) -> pl.DataFrame:
    """The moves of `moved` rows: each query's `tier`, and the `lowest` and `highest` that it may lie in."""
    return _moves(rows, pl.min_horizontal(_TIER_BEFORE, _TIER), pl.max_horizontal(_TIER_BEFORE, _TIER))


def from_anywhere(rows: pl.DataFrame) -> pl.DataFrame:
    """The moves of `usable` rows, wherever they were filed."""
    return _moves(rows, pl.lit(0, pl.Int64), _tier(pl.max_horizontal("searches", "clicks")))


def after(unmade: pl.DataFrame, moves: pl.DataFrame) -> pl.DataFrame:
    """The `moves`, widened by the same queries' earlier ones that were never made."""
    moves = moves.join(unmade.select("query", "lowest", "highest"), on="query", how="left")
    widest = pl.min_horizontal("lowest", "lowest_right"), pl.max_horizontal("highest", "highest_right")
    return moves.select("query", "words", "tier", *widest)


def changes(moves: pl.DataFrame) -> pl.DataFrame:
    """The postings that moves come to, in the index's order. One without a `length` is to be deleted."""
    words, tiers = pl.col("words").str.split(" ").list, pl.int_ranges("lowest", pl.col("highest") + 1)
    rows = moves.select("query", word=words.unique(), tier=tiers, now="tier", length=words.len()).explode("tier")
    rows = rows.select(*_KEY, length=pl.when(pl.col("tier") == pl.col("now")).then("length"))
    return rows.explode("word").sort(_KEY)


def apply(conn: sa.Connection, rows: pl.DataFrame) -> None:
    """Takes `changes`."""
    bulk.delete(conn, postings, rows.filter(pl.col("length").is_null()).select(_KEY))
    for part in rows.drop_nulls("length").iter_slices(_ROWS_AT_ONCE):
        bulk.upsert(conn, postings, part)


def standing(conn: sa.Connection) -> Standing:
    return state.get(conn, "keywords:index", Standing)


def set_standing(conn: sa.Connection, value: Standing) -> None:
    state.put(conn, "keywords:index", value)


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


def _moves(rows: pl.DataFrame, lowest: pl.Expr, highest: pl.Expr) -> pl.DataFrame:
    return rows.select("query", pl.col("words").list.join(" "), tier=_TIER, lowest=lowest, highest=highest)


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


_TIER = _tier(pl.col("volume"))
_TIER_BEFORE = _tier(volume(pl.col("searches") - pl.col("new_searches"), pl.col("clicks") - pl.col("new_clicks")))
_BUSIEST, _TALLY = _busiest(), _tally()
