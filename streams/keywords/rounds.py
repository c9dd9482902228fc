"""A round brings the terms' profiles up to date: corpus, graph, LightLDA, rivals. It pauses between its stages."""

import time
from collections.abc import Collection, Iterator

import numpy as np
import polars as pl

from models.keywords.contexts import find_contexts, word_documents
from models.keywords.options import KeywordOptions
from models.keywords.profile import Report
from models.keywords.survey import Survey
from models.keywords.terms import Ids, find_terms
from models.keywords.topics import Topics
from storage import snapshots
from storage.database import Database
from storage.keywords import terms
from storage.leases import Lease

_SNAPSHOT = "keywords"
_SNAPSHOT_BYTES_A_SECOND = 100_000
_PROFILES_AT_ONCE = 2_000
_LEAST_REFRESHED = 1_000
_REFRESH_PER_CHANGE = 10
_DRIFT = 0.1
_LEAST_BUSIEST = 100


def settings_of(options: KeywordOptions) -> tuple[int, ...]:
    """The options that a round's result depends on."""
    return options.topics, options.min_users, options.published_words, options.max_queries


class Rounds:
    def __init__(self, db: Database, lease: Lease, options: KeywordOptions) -> None:
        self._db, self._lease, self._options = db, lease, options
        with db.read() as conn:
            self.report = terms.report(conn)
        self._topics: Topics | None = None
        self._next_snapshot = 0.0
        self._turn = 0

    def run(self, queries: pl.DataFrame, batch: int, changed: float, seeds: Collection[str]) -> Iterator[None]:
        """Learns a `Corpus`'s queries, of which the share `changed` is news. The profiles of `seeds` come first."""
        started = time.process_time()
        if self.report.settings != settings_of(self._options):
            changed = 1
        found = find_terms(queries["words"])
        yield
        contexts = find_contexts(found)
        yield
        topics, sweeps = self._load_topics() if found.names else None, self.report.sweeps
        if topics:
            topics.update(found.names, word_documents(contexts))
            for swept in topics.train():
                sweeps += swept
                yield
            self._save(topics, at_once=changed >= 1)
        survey = Survey(queries, found, contexts, topics, self._options.min_users)
        del contexts  # the survey keeps only what it needs of the round's largest value
        yield
        outdated = self._outdated(survey, changed, seeds)
        for start in range(0, len(outdated), _PROFILES_AT_ONCE):
            profiles = survey.profiles(outdated[start : start + _PROFILES_AT_ONCE])
            with self._db.write(self._lease) as conn:
                terms.put(conn, profiles)
            yield
        # Half as many again, so that a word near the edge is not published and withdrawn by turns.
        overview = survey.overview(max(self._options.published_words * 3 // 2, _LEAST_BUSIEST))
        tokens = topics.model.tokens if topics else 0
        self.report = Report(
            round=self.report.round + 1,
            updated=time.time(),
            seconds=round(time.process_time() - started, 3),
            queries=queries.height,
            words=found.words,
            phrases=len(found.names) - found.words,
            topics=self._options.topics,
            tokens=tokens,
            sweeps=round(sweeps, 2),
            log_likelihood=round(topics.model.log_likelihood() / tokens, 4) if topics and tokens else None,
            batch=batch,
            settings=settings_of(self._options),
        )
        with self._db.write(self._lease) as conn:
            terms.finish_round(conn, self.report, overview)

    def _outdated(self, survey: Survey, changed: float, seeds: Collection[str]) -> Ids:
        """Drops the terms that left. Returns the seeds, the terms that changed, and the next of the rest in turn."""
        found = survey.terms
        now = {"term": pl.Series(found.names, dtype=pl.String), "queries": found.counts, "stop": found.stop}
        rows = pl.DataFrame(now | {"shown": survey.shown}).with_row_index("id")
        with self._db.read() as conn:
            stored = terms.stored(conn)
        if len(left := stored.join(rows, on="term", how="anti")["term"]):
            with self._db.write(self._lease) as conn:
                terms.drop(conn, left)
        rows = rows.join(stored, on="term", how="left", suffix="_then", maintain_order="left")
        drifted = (pl.col("queries") / pl.col("queries_then") - 1).abs() > _DRIFT
        flipped = pl.col("shown").ne_missing(pl.col("shown_then")) | pl.col("stop").ne_missing(pl.col("stop_then"))
        # A term that has not changed can still gain a rival that has.
        refreshed = min(rows.height, max(_LEAST_REFRESHED, int(_REFRESH_PER_CHANGE * changed * rows.height)))
        in_turn = (pl.col("id").cast(pl.Int64) - self._turn) % max(rows.height, 1) < refreshed
        self._turn += refreshed
        is_seed = pl.col("term").is_in(pl.Series(list(seeds), dtype=pl.String).implode())
        rows = rows.filter(is_seed | drifted | flipped | in_turn).sort(~is_seed, maintain_order=True)
        return rows["id"].to_numpy().astype(np.int32)

    def _load_topics(self) -> Topics | None:
        if self._topics is None and self._options.topics:
            snapshot = snapshots.load(self._db, _SNAPSHOT, int)
            if snapshot and snapshot.meta == self._options.topics:
                self._topics = Topics.from_arrays(snapshot.arrays)
            else:
                self._topics = Topics.empty(self._options.topics)
        return self._topics

    def _save(self, topics: Topics, *, at_once: bool) -> None:
        """A large model is saved less often. A round after a restart makes up what an older snapshot lacks."""
        if at_once or time.monotonic() >= self._next_snapshot:
            arrays = topics.to_arrays()
            snapshots.save(
                self._db,
                self._lease,
                _SNAPSHOT,
                arrays,
                self._options.topics,
                also=lambda conn, _: snapshots.prune(conn, _SNAPSHOT, keep=2),
            )
            size = sum(array.nbytes for array in arrays.values())
            self._next_snapshot = time.monotonic() + size / _SNAPSHOT_BYTES_A_SECOND
