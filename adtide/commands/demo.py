"""`adtide demo`."""

import contextlib
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command

if TYPE_CHECKING:
    from adtide.settings import Settings


@command("home", "json", panel=Panel.RUN)
def demo(
    settings: "Settings",
    keep: Annotated[bool, typer.Option("--keep", help="Keep running, with the dashboard, until Ctrl-C.")] = False,
) -> None:
    """Watch the whole system learn from simulated traffic, in a temporary home unless a new one is named."""
    from adtide.demo.screen import Screen
    from adtide.demo.story import play

    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    home = settings.home if "home" in settings.model_fields_set else None
    with contextlib.suppress(KeyboardInterrupt):
        play(home, Screen(as_json=settings.as_json), keep=keep)
