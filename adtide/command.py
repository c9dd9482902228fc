"""Declaring a command: the options that commands share, and the `Settings` that they are turned into."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypeVar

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


class _Option(NamedTuple):
    setting: str
    kind: Any
    help: str
    metavar: str | None = None

    def parameter(self, flag: str, *, hidden: bool) -> inspect.Parameter:
        option = typer.Option(
            f"--{flag}",
            help=self.help,
            metavar=self.metavar,
            rich_help_panel="Settings",
            show_default=False,
            hidden=hidden,
        )
        annotation = Annotated[self.kind, option]  # type: ignore[name-defined]
        return inspect.Parameter(self.setting, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)


_SHARED = {
    "home": _Option("home", Path | None, "adtide's own folder; ./.adtide by default.", "DIR"),
    "db": _Option("db", str | None, "The database; SQLite in the home by default.", "URL"),
    "broker": _Option("broker", str | None, "Kafka; by default the one in the home.", "HOST:PORT"),
    "prefix": _Option("prefix", str | None, "What topic names start with; 'adtide.' by default."),
    "json": _Option("as_json", bool | None, "Print JSON."),
}


def command(*shared: Shared, panel: Panel, name: str | None = None, group: typer.Typer = app) -> Callable[[F], F]:
    """Registers a function whose first parameter, annotated `"Settings"` in quotes, receives the settings.

    Its help shows the `shared` options. It takes the others too, so that a script can pass one set to every command.
    """

    def register(function: F) -> F:
        own = list(inspect.signature(function).parameters.values())[1:]
        added = [option.parameter(flag, hidden=flag not in shared) for flag, option in _SHARED.items()]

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
