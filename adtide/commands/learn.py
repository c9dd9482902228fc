"""`adtide learn`."""

from contextlib import closing
from enum import StrEnum
from operator import sub
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.file_options import Again, Files, file_options
from adtide.output import amount, note, print_json, searches_and_clicks
from adtide.progress import working
from streams.logs.options import ReadOptions

if TYPE_CHECKING:
    from adtide.settings import Settings
    from storage.database import Database


class Part(StrEnum):
    ADS = "ads"
    KEYWORDS = "keywords"


Only = Annotated[Part | None, typer.Option(help="Train one learner. With `keywords`, the log never touches a ranking.")]


@command("home", "db", "json", panel=Panel.LOGS)
@file_options
def learn(settings: "Settings", files: Files, reading: ReadOptions, only: Only = None, again: Again = False) -> None:
    """Learn from logs, without a broker. Running it again resumes, and counts nothing twice."""
    from adtide.reading import chunks_of, understood
    from streams.duties import LEARNERS
    from streams.offline import OfflineLearning

    learners = [str(only)] if only else LEARNERS
    with understood(files, reading) as logs, closing(settings.database(create=True)) as db:
        before = _counts(db)
        with closing(OfflineLearning(db, settings.duties(), learners, ranks=only != Part.KEYWORDS)) as learning:
            for chunk in chunks_of(logs, db, again=again):
                learning.add(chunk)
            searches, clicks, rejected, unjoined, repeats = map(sub, _counts(db), before)
            learning.settle(lambda name: working(f"Training the {name} learner"))
    if repeats:
        note(f"Left out {amount(repeats, 'event')} whose `id` had been counted.")
    if unjoined > 0:
        note(f"No search has the `query_id` of {amount(unjoined, 'event')}. A later file can still bring it.")
    if settings.as_json:
        print_json({"searches": searches, "clicks": clicks, "rejected": rejected})
    else:
        print(f"Learnt {searches_and_clicks(searches, clicks)}. Refused {amount(rejected, 'row')}.")


def _counts(db: "Database") -> tuple[int, ...]:
    from storage import dead_letters, graph, waiting

    with db.read() as conn:
        totals, refused = graph.totals(conn), sum(dead_letters.totals(conn).values())
        return totals.searches, totals.clicks, refused, waiting.count(conn), totals.repeats
