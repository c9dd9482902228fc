"""`adtide status`."""

from typing import TYPE_CHECKING

from adtide.command import Panel, command
from adtide.output import print_json, print_table

if TYPE_CHECKING:
    from adtide.settings import Settings


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE)
def status(settings: "Settings") -> None:
    """Show what has been counted, how large it is, and the models."""
    import msgspec

    from storage.status import read_status

    with settings.database().read() as conn:
        found = read_status(conn)
    if settings.as_json:
        print_json(found)
    else:
        print_table(("", ""), _rows(msgspec.to_builtins(found)))


def _rows(values: dict[str, object], indent: str = "") -> list[tuple[str, object]]:
    rows: list[tuple[str, object]] = []
    for name, value in values.items():
        label = indent + name.replace("_", " ")
        rows += [(label, ""), *_rows(value, indent + "  ")] if isinstance(value, dict) else [(label, value)]
    return rows
