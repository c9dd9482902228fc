"""The keys by which events are told to be repeats, and by which a click finds its search."""

import polars as pl

from models.events import IS_CLICK

# An id is unique within its topic only. A search's own `query_id` may be reused: it joins, but marks no repeat.
_SEARCH, _CLICK, _SHARED = "s", "c", "q"

REPEAT_KEY = (pl.when(IS_CLICK).then(pl.lit(_CLICK)).otherwise(pl.lit(_SEARCH)) + pl.col("id")).alias("key")

NEEDS_QUERY = pl.col("query").is_null()
_IS_SEARCH = ~IS_CLICK & ~NEEDS_QUERY


def entries(events: pl.DataFrame) -> pl.DataFrame:
    """What must be remembered of these events: columns `key`, `query`, `user` and `ts`."""
    told = pl.when(_IS_SEARCH).then(pl.col("query", "user", "ts"))
    by_id = events.select(REPEAT_KEY, told)
    shared = events.select((pl.lit(_SHARED) + pl.when(_IS_SEARCH).then("query_id")).alias("key"), told)
    return pl.concat([by_id.drop_nulls("key"), shared.drop_nulls("key")])


def offered_ids(known: pl.DataFrame) -> pl.Series:
    """The `query_id`s that these entries can answer."""
    return known.drop_nulls("query")["key"].str.slice(1)


def wanted_keys(orphans: pl.DataFrame) -> pl.Series:
    """The keys under which the searches of these events may be remembered."""
    ids = orphans["query_id"].unique()
    return pl.concat([_SEARCH + ids, _SHARED + ids])


def joined(orphans: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """The events with the query of their search, where that is known, and with its user if they name none.

    Of several searches with one id, the last before the event counts, or else the first after it.
    """
    moment = pl.col("ts").fill_null(0).alias("moment")
    searches = known.drop_nulls("query").select(moment, query_id=pl.col("key").str.slice(1), found="query", by="user")
    searches = searches.sort("moment", "found")
    rows = orphans.with_row_index("place").with_columns(moment).sort("moment")
    for strategy in ("backward", "forward"):
        rows = rows.join_asof(searches, on="moment", by="query_id", strategy=strategy, check_sortedness=False)
        user = pl.when(NEEDS_QUERY).then(pl.coalesce("user", "by")).otherwise("user")
        rows = rows.with_columns(query=pl.coalesce("query", "found"), user=user).drop("found", "by")
    return rows.sort("place").drop("place", "moment")
