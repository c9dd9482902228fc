"""`adtide dead-letters`."""

from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, print_table
from models.refusals import Cause

if TYPE_CHECKING:
    from adtide.settings import Settings
    from storage.triage import Example, Group

_SHOWN_CHARACTERS = 120


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE, name="dead-letters")
def dead_letters(
    settings: "Settings",
    cause: Annotated[Cause | None, typer.Option(help="Only those refused for this.", metavar="CAUSE")] = None,
    samples: Annotated[int, typer.Option(min=0, max=100_000, help="How many to show for each cause.")] = 3,
    resend: Annotated[
        bool, typer.Option("--resend", help="Read them again with the present settings. Each that passes counts once.")
    ] = False,
) -> None:
    """Show the refused events by cause, or send them again after a fix."""
    from storage import triage

    if resend:
        _resend(settings, cause)
        return
    with settings.database().read() as conn:
        groups = triage.groups(conn, samples, cause)
    if settings.as_json:
        print_json({"total": sum(group.total for group in groups), "causes": groups})
    elif groups:
        _print(groups)
    else:
        note("No event has been refused" + (f" for {cause}." if cause else "."))


def _resend(settings: "Settings", cause: Cause | None) -> None:
    from storage import offsets
    from streams.kafka.cluster import Cluster
    from streams.resend import resend

    db = settings.database()
    with db.read() as conn:
        names = Cluster("", offsets.binding(conn).prefix, topics=settings.topics)
    result = resend(db, names, cause)
    if settings.as_json:
        print_json(result)
        return
    print(f"Sent {result.resent:,} again. {result.still_refused:,} are still refused, and stay.")
    if result.not_events:
        print(f"Left {result.not_events:,} from files, ads or seeds: mend those and send them anew.")


def _print(groups: "list[Group]") -> None:
    print_table(("cause", "ever", "kept"), ((group.cause, group.total, group.kept) for group in groups))
    for group in groups:
        if group.samples:
            rows = (
                (f"{each.refused:%F %T}", _place(each), each.detail, each.value[:_SHOWN_CHARACTERS])
                for each in group.samples
            )
            print_table(("refused (UTC)", "from", "why", "event"), rows, group.cause)


def _place(example: "Example") -> str:
    record = "" if example.partition is None else f"[{example.partition}] offset {example.offset}"
    return f"{example.topic}{record} line {example.line}"
