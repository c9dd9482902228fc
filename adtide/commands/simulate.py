"""`adtide simulate`."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command

if TYPE_CHECKING:
    from adtide.settings import Settings


@command(panel=Panel.LOGS)
def simulate(
    _: "Settings",
    searches: Annotated[int, typer.Argument(min=0, help="How many searches; each is followed by its clicks.")] = 10_000,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same log.")] = 0,
    novelty: Annotated[float, typer.Option(min=0, max=1, help="The share of new queries, and of new users.")] = 0,
    shown: Annotated[bool, typer.Option("--shown", help="Say which ads were shown, with a bias for the top.")] = False,
) -> None:
    """Print simulated traffic as JSON Lines, for `learn` or `replay`."""
    from streams.simulator import Simulator, to_json_lines

    for events in Simulator(seed, novelty=novelty, shown=shown, position_bias=float(shown)).batches(searches):
        sys.stdout.buffer.write(to_json_lines(events))
