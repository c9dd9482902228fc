"""The options of every command that reads logs."""

import functools
import inspect
from collections.abc import Callable
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

import typer

from streams.logs.options import DateOrder, ReadOptions

_PANEL = "Reading"


def moment(text: str) -> float:
    """Epoch seconds of a time on the command line."""
    if text.isdecimal() and len(text) in (10, 13):
        return int(text) / (1000 if len(text) == 13 else 1)
    try:
        time = datetime.fromisoformat(text)
    except ValueError:
        raise typer.BadParameter("write a time as 2026-03-01, 2026-03-01T10:00:00+01:00 or epoch seconds.") from None
    return (time if time.tzinfo else time.replace(tzinfo=UTC)).timestamp()


def _option(kind: Any, flag: str, help_text: str, **more: Any) -> Any:
    return Annotated[kind, typer.Option(flag, help=help_text, rich_help_panel=_PANEL, show_default=False, **more)]


Files = Annotated[
    list[Path],
    typer.Argument(help="Logs, or folders of them; - is standard input.", metavar="FILE", allow_dash=True),
]
Again = Annotated[bool, typer.Option("--again", help="Count a file that was counted before.", rich_help_panel=_PANEL)]

_OPTIONS = {
    "columns": _option(str | None, "--columns", "What columns hold: query=Phrase,ad=3, or in order: user,query,-,ad."),
    "encoding": _option(str | None, "--encoding", "Such as cp1252. UTF-8 and UTF-16 need none."),
    "dates": _option(DateOrder | None, "--dates", "How to read 01/02/2026."),
    "since": _option(float | None, "--since", "Only events from this time on (UTC).", parser=moment, metavar="TIME"),
    "until": _option(float | None, "--until", "Only events before this time.", parser=moment, metavar="TIME"),
}


def file_options(function: Callable[..., None]) -> Callable[..., None]:
    """Goes below `@command`. Turns the function's parameter `reading: ReadOptions` into the options that make it."""

    @functools.wraps(function)
    def run(*arguments: Any, **named: Any) -> None:
        reading = ReadOptions(**{name: named.pop(name) for name in _OPTIONS})
        function(*arguments, reading=reading, **named)

    own = [parameter for name, parameter in inspect.signature(function).parameters.items() if name != "reading"]
    added = [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
    return run
