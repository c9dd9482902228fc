"""adtide itself, run on a database that is thrown away."""

from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from tempfile import TemporaryDirectory

import polars as pl

from storage.database import Database
from streams.duties import Duties
from streams.logs.reader import Chunk
from streams.offline import OfflineLearning

_EVENTS_AT_ONCE = 200_000


@contextmanager
def scratch_database() -> Iterator[Database]:
    with (
        TemporaryDirectory(prefix="adtide-") as folder,
        closing(Database.open(f"sqlite:///{folder}/adtide.db", create=True)) as db,
    ):
        yield db


def learn(db: Database, duties: Duties, learners: Sequence[str], events: pl.DataFrame) -> None:
    """As `adtide learn` does. With no learners, the events only reach the graph and the journal."""
    with closing(OfflineLearning(db, duties, learners)) as learning:
        for part in events.iter_slices(_EVENTS_AT_ONCE):
            learning.add(Chunk(name="", source=None, events=part, refused=[], progress=0))
        learning.settle()
