"""`adtide broker`."""

import contextlib
import signal
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json

if TYPE_CHECKING:
    from adtide.settings import Settings


@command("home", "json", panel=Panel.RUN)
def broker(
    settings: "Settings",
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="N", help="Its port; 0 takes any free one.")] = 9092,
) -> None:
    """Run a real single-node Apache Kafka on loopback, until Ctrl-C."""
    from streams.broker.server import LocalBroker

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    note("Starting Kafka...")
    with contextlib.suppress(KeyboardInterrupt), LocalBroker(settings.private_home(), port) as kafka:
        if settings.as_json:
            print_json({"broker": kafka.address})
        else:
            print(f"Kafka is ready on {kafka.address}. Commands with the home {settings.home} use it.", flush=True)
        kafka.wait()
