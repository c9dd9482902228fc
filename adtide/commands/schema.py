"""`adtide schema`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from streams.options import Topic

if TYPE_CHECKING:
    from adtide.settings import Settings


@command(panel=Panel.ASK)
def schema(_: "Settings", topic: Annotated[Topic, typer.Argument(help="Its name without the prefix.")]) -> None:
    """Print the JSON Schema of a topic's values."""
    from streams.schemas import topic_schema

    print(json.dumps(topic_schema(topic), indent=2))
