"""Taking queries out of the graph as if nobody had ever searched them. For the holder of the fold's lease alone."""

import polars as pl
import sqlalchemy as sa

from models.graph import new_pairs
from models.keywords.corpus import usable
from storage import bulk, pairs, schema
from storage.keywords.schema import postings


def page(conn: sa.Connection, after: str, rows: int) -> pl.DataFrame:
    """The next queries in order, with their counts and the day on which they were last `seen`."""
    columns = schema.queries.c["query", "searches", "clicks", "seen"]
    return bulk.select(conn, sa.select(*columns).where(schema.queries.c.query > after).order_by("query").limit(rows))


def delete(conn: sa.Connection, queries: pl.DataFrame) -> None:
    """Takes rows of `page`."""
    for table in (schema.queries, schema.clicks):
        bulk.delete(conn, table, queries.select("query"))
    for counts in new_pairs(queries.rename({"searches": "new_searches"})):
        pairs.add(conn, counts.with_columns(-pl.col("searches")))
    tiers = pl.int_ranges(0, pl.col("volume").log(2).cast(pl.Int64) + 2)  # all that it may be filed in
    filed = usable(queries).select(word="words", tier=tiers, query="query").explode("word").explode("tier")
    bulk.delete(conn, postings, filed)
