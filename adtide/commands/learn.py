"""`adtide learn`."""

from contextlib import closing
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.file_options import Again, Files, file_options
from adtide.output import note, print_json
from adtide.progress import working
from streams.logs.options import ReadOptions

if TYPE_CHECKING:
    from adtide.settings import Settings


class Part(StrEnum):
    ADS = "ads"
    KEYWORDS = "keywords"


Only = Annotated[Part | None, typer.Option(help="Train one learner. With `keywords`, the log never touches a ranking.")]


@command("home", "db", "json", panel=Panel.LOGS)
@file_options
def learn(settings: "Settings", files: Files, reading: ReadOptions, only: Only = None, again: Again = False) -> None:
    """Learn from logs, without a broker. Running it again resumes, and counts nothing twice."""
    from adtide.reading import read_logs
    from storage import dead_letters, graph, waiting
    from streams.duties import LEARNERS
    from streams.offline import OfflineLearning

    db = settings.database(create=True)

    def counts() -> tuple[int, ...]:
        with db.read() as conn:
            totals = graph.totals(conn)
            return (
                totals.searches,
                totals.clicks,
                sum(dead_letters.totals(conn).values()),
                waiting.count(conn),
                totals.repeats,
            )

    before = counts()
    learners = [str(only)] if only else LEARNERS
    with (
        closing(db),
        closing(OfflineLearning(db, settings.duties(), learners, ranks=only != Part.KEYWORDS)) as learning,
    ):
        for chunk in read_logs(files, reading, db, again=again):
            learning.add(chunk)
        searches, clicks, rejected, unjoined, repeats = (new - old for new, old in zip(counts(), before, strict=True))
        learning.settle(lambda name: working(f"Training the {name} learner"))
    if repeats:
        note(f"{repeats:,} events repeat an `id` that was counted, and were left out.")
    if unjoined > 0:
        note(f"{unjoined:,} events name a `query_id` that no search has. They count if a later file brings it.")
    if settings.as_json:
        print_json({"searches": searches, "clicks": clicks, "rejected": rejected})
    else:
        print(f"Learnt {searches:,} searches and {clicks:,} clicks. Refused {rejected:,} rows.")
