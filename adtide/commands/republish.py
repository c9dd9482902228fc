"""`adtide republish`."""

from typing import TYPE_CHECKING

from adtide.command import Panel, command
from adtide.output import note, print_json, print_table

if TYPE_CHECKING:
    from adtide.settings import Settings


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE)
def republish(settings: "Settings") -> None:
    """Have every answer sent again, and the keys that the database does not know withdrawn."""
    from streams.republish import republish as mark_all

    marked = mark_all(settings.database(), settings.cluster(), settings.stream)
    if settings.as_json:
        print_json(marked)
    else:
        print_table(("topic", "keys"), marked.items())
    note("The worker sends them: now, or when it next runs. `adtide lag` shows how many are left.")
