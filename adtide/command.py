"""Declaring a command: the options that commands share, and the `Settings` that they are turned into."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import typer

F = TypeVar("F", bound=Callable[..., None])
Shared = Literal["home", "db", "broker", "prefix", "json"]

app = typer.Typer(
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


class Panel(StrEnum):
    """The headings of `adtide --help`."""

    RUN = "Run"
    LOGS = "Logs"
    ASK = "Ask"
    OPERATE = "Operate"


def _option(name: str, kind: Any, flag: str, help_text: str, metavar: str | None = None) -> inspect.Parameter:
    option = typer.Option(flag, help=help_text, metavar=metavar, rich_help_panel="Settings", show_default=False)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


_SHARED = {
    "home": _option("home", Path | None, "--home", "adtide's own folder; ./.adtide by default.", "DIR"),
    "db": _option("db", str | None, "--db", "The database; SQLite in the home by default.", "URL"),
    "broker": _option("broker", str | None, "--broker", "Kafka; by default the one in the home.", "HOST:PORT"),
    "prefix": _option("prefix", str | None, "--prefix", "What topic names start with; 'adtide.' by default."),
    "json": _option("as_json", bool | None, "--json", "Print JSON."),
}


def command(*shared: Shared, panel: Panel, name: str | None = None, group: typer.Typer = app) -> Callable[[F], F]:
    """Registers a function whose first parameter, annotated `"Settings"` in quotes, receives the settings."""

    def register(function: F) -> F:
        own = list(inspect.signature(function).parameters.values())[1:]
        added = [_SHARED[option] for option in shared]

        @functools.wraps(function, assigned=("__name__", "__doc__"))
        def run(**arguments: Any) -> None:
            from adtide.settings import Settings

            function(Settings.load(**{option.name: arguments.pop(option.name) for option in added}), **arguments)

        del run.__wrapped__
        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *added)}
        group.command(name, rich_help_panel=panel)(run)
        return function

    return register
