"""`adtide replay`."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.file_options import Again, Files, file_options
from adtide.output import amount, note, print_json, searches_and_clicks
from adtide.progress import progress
from streams.logs.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from adtide.settings import Settings
    from streams.replay.sender import Sender

Speed = Annotated[
    float | None,
    typer.Option(help="Send in time order, X times as fast as it happened. By default, at full speed.", metavar="X"),
]


@command("home", "db", "broker", "prefix", "json", panel=Panel.LOGS)
@file_options
def replay(settings: "Settings", files: Files, reading: ReadOptions, speed: Speed = None, again: Again = False) -> None:
    """Send logs to Kafka. Running it again resumes, and counts nothing twice."""
    from adtide.reading import chunks_of, understood
    from storage import offsets
    from storage.vitals.progress import open_if_written
    from streams.replay.sender import sending

    if speed is not None and not 0 < speed < float("inf"):
        raise typer.BadParameter("it must be above 0.", param_hint="--speed")
    if known := open_if_written(settings.database_url()):
        with closing(known), known.read() as conn:
            offsets.binding(conn).check_prefix(settings.prefix)
    rejected = 0
    with (
        understood(files, reading) as logs,
        sending(settings.cluster(), settings.stream, backfill=speed is None, notify=note) as sender,
        closing(settings.database(create=True)) as database,
    ):

        def uncounted() -> Iterable["pl.DataFrame"]:
            nonlocal rejected
            for chunk in chunks_of(logs, database, again=again):
                rejected += len(chunk.refused)
                yield sender.uncounted(database, chunk.events)

        if speed is None:
            for events in uncounted():
                sender.send(events)
        else:
            _send_paced(sender, uncounted(), speed)
    if settings.as_json:
        print_json({"searches": sender.searches, "clicks": sender.clicks, "rejected": rejected})
    else:
        print(f"Sent {searches_and_clicks(sender.searches, sender.clicks)}. Refused {amount(rejected, 'row')}.")


def _send_paced(sender: "Sender", frames: Iterable["pl.DataFrame"], speed: float) -> None:
    from streams.replay.pace import in_time_order, paced

    with TemporaryDirectory(prefix="adtide-") as scratch:
        timeline, sent = in_time_order(frames, Path(scratch)), 0
        with progress("Replaying") as show:
            for events in paced(timeline.slices, speed):
                sender.send(events)
                sent += len(events)
                show(sent / timeline.events, f"{sent:,} events")
