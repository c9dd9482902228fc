"""The fold's slow walk through the graph, deleting the queries that no event has named for long."""

import time

import msgspec
import polars as pl

from storage import graph, retention
from storage.database import Database
from storage.leases import Lease

_QUERIES_AT_ONCE = 5_000
_BETWEEN_PAGES = 0.5
_BETWEEN_WALKS = 3_600.0


class Retention:
    def __init__(self, db: Database, lease: Lease, days: int | None) -> None:
        """Without `days` it does nothing."""
        self._db, self._lease, self._days = db, lease, days
        self._after, self._resting_until = "", 0.0

    def step(self, totals: graph.Totals) -> graph.Totals:
        """Looks at the next page, if it is time to. Returns the totals as they are stored afterwards."""
        if self._days is None or time.monotonic() < self._resting_until:
            return totals
        with self._db.read() as conn:
            rows = retention.page(conn, self._after, _QUERIES_AT_ONCE)
        old = rows.filter(pl.col("seen") < graph.today() - self._days)
        if old.height:
            totals = msgspec.structs.replace(totals, queries=totals.queries - old.height)
            with self._db.write(self._lease) as conn:
                retention.delete(conn, old)
                graph.save_totals(conn, totals)
        self._after = rows["query"][-1] if rows.height == _QUERIES_AT_ONCE else ""
        self._resting_until = time.monotonic() + (_BETWEEN_PAGES if self._after else _BETWEEN_WALKS)
        return totals
