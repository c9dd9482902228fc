"""The learner's long jobs, each done a piece at a time: indexing the catalogue, and rebuilding from the graph.

Both start again after a restart, and end the same.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl

from models.ads.candidates import OPEN_STOCK
from models.ads.counts import Copy
from models.ads.learning import Learning
from storage import catalogue
from storage.ads import answers, rows
from storage.ads.reports import Progress
from storage.catalogue import Listing
from storage.database import Connection, Database
from streams.ads import keys
from streams.ads.ranker import Ranker

_TERMS_AT_ONCE = 50_000
_PAGES_AT_ONCE = 4


class Chores:
    def __init__(self, db: Database, ranker: Ranker, learning: Learning) -> None:
        self._db, self._ranker, self._learning = db, ranker, learning
        self._listings: list[Listing] = []
        self._tracing: Iterator[pl.DataFrame] | None = None
        self._revision = self._cleared = 0
        self._traced_stock = OPEN_STOCK
        self._graph: Iterator[pl.DataFrame] | None = None

    @property
    def is_rebuilding(self) -> bool:
        return self._graph is not None

    def pending(self, progress: Progress) -> bool:
        return progress.rebuilding or progress.catalogue != self._ranker.catalogue_revision

    def index_catalogue(self, since: int) -> tuple[pl.DataFrame, int | None]:
        """Indexes some changed ads. Returns the keys that are due, and the revision reached if that was the last."""
        if not self._listings and self._tracing is None:
            with self._db.read() as conn:
                self._listings, self._revision = catalogue.changes(conn, since), self._ranker.catalogue_revision
            self._tracing = self._holding_barred_ads()
        due = list(islice(self._tracing or (), _PAGES_AT_ONCE))
        if len(due) < _PAGES_AT_ONCE:
            self._tracing = None
        copies, terms = [], 0
        while self._listings and terms < _TERMS_AT_ONCE:
            ad, status, text, keywords = self._listings.pop()
            copies.append(Copy(ad, text, keywords) if status == "active" else Copy(ad))
            terms += 5 + len(text) // 5 + 2 * len(keywords)
        if copies:
            self._learning.counts.index(copies)
        keywords = list({keyword for copy in copies for keyword in copy.keywords})
        clicked = self._ranker.scorer.were_clicked(keywords)
        due.append(keys.shared_keys(keyword for keyword, known in zip(keywords, clicked, strict=True) if known))
        return pl.concat(due), None if self._listings or self._tracing else self._revision

    def clear(self, conn: Connection) -> None:
        """Deletes a part of the counts. After the last, it `is_rebuilding`."""
        rows.clear_clicks(conn, self._cleared)
        self._cleared = (self._cleared + 1) % rows.PARTS
        if not self._cleared:
            self._graph = rows.graph_clicks(self._db)

    def rebuild(self) -> list[str]:
        """Counts some more of the graph's clicks, and returns their queries; none when it is done.

        The graph knows neither users nor times, so the root of each count stands in for its damped votes.
        """
        if self._graph is None or (part := next(self._graph, None)) is None:
            self._graph = None
            return []
        part = part.with_columns(count=pl.col("clicks").sqrt(), user=pl.lit(None, pl.String), at=self._learning.now)
        self._learning.counts.add(part.with_columns(looked=1.0, fresh=False, rated=False))
        return part["query"].unique().to_list()

    def _holding_barred_ads(self) -> Iterator[pl.DataFrame]:
        """Published rankings are searched only if an ad has lost the right to rank since they last were."""
        stock, before = self._ranker.scorer.finder.stock, self._traced_stock
        barred = stock.ads[~stock.active]
        if before.unlisted > stock.unlisted or not np.isin(barred, before.ads[~before.active]).all():
            yield from answers.holding_barred(self._db, stock)
        self._traced_stock = stock
