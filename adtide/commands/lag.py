"""`adtide lag`."""

import time
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, print_table, printable
from models.errors import UserError
from streams.lag.report import STALL_SECONDS, Lag, Stage, State

if TYPE_CHECKING:
    from adtide.settings import Settings

_WATCH_EVERY = 2
_COLUMNS = ("state", "lag", "behind", "in/s", "out/s", "catches up in")
_COLOURS = {State.OK: "green", State.LAGGING: "yellow"}

StallAfter = Annotated[
    float,
    typer.Option(
        min=1, max=200, metavar="SECONDS", help="Ingest is stalled after this long without progress; a learner has 4x."
    ),
]


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE)
def lag(
    settings: "Settings",
    watch: Annotated[bool, typer.Option("--watch", "-w", help="Look again every two seconds.")] = False,
    stall_after: StallAfter = STALL_SECONDS,
) -> None:
    """Show whether the answers are fresh, and which stage is behind. Exit status 0 only when ok."""
    from contextlib import closing

    from rich.console import Console

    from storage.vitals.progress import open_if_written
    from streams.lag.probe import Probe
    from streams.lag.verdict import judge

    show, db = print_json if settings.as_json else _print, None
    with closing(Probe(settings.cluster(), stall_after)) as probe:
        while True:
            try:
                db = db or open_if_written(settings.database_url())
                found = judge(probe.look(db), stall_after)
            except UserError as error:
                if not watch:
                    raise
                note(f"adtide: {error}")
            else:
                if watch and not settings.as_json:
                    Console().clear()
                show(found)
                if not watch:
                    raise typer.Exit(int(found.state is not State.OK))
            time.sleep(_WATCH_EVERY)


def _print(found: Lag) -> None:
    behind = f"{found.lag:,} input records are not in the graph yet" if found.lag else "all input is in the graph"
    headline = f"{found.state}: {behind}"
    typer.secho(headline, fg=_COLOURS.get(found.state, "red"), bold=True)
    for reason in found.reasons:
        print(f"  {printable(reason)}")
    for warning in found.warnings:
        typer.secho(f"  WARNING: {warning}", fg="red", bold=True)
    partitions = [(f"{each.topic}[{each.partition}]", *_cells(each)) for each in found.partitions]
    print_table(("partition", *_COLUMNS), [*partitions, ("all", "", *_cells(found)[1:])])
    learners = (
        (each.name, *_cells(each), each.answers_waiting, _duration(each.model_age_seconds)) for each in found.learners
    )
    print_table(("learner", *_COLUMNS, "answers waiting", "model's age"), learners)


def _cells(stage: Stage) -> tuple[object, ...]:
    rates = (None if rate is None else round(rate) for rate in (stage.rate_in, stage.rate_out))
    return stage.state, stage.lag, _duration(stage.seconds), *rates, _duration(stage.catch_up_seconds)


def _duration(seconds: float | None) -> str | None:
    if seconds is None:
        return None
    size, unit = next(((size, unit) for size, unit in ((3600, "h"), (60, "min")) if seconds >= 2 * size), (1, "s"))
    return f"{seconds / size:,.1f} {unit}"
