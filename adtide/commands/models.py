"""`adtide models`."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, print_table
from models.errors import UserError

if TYPE_CHECKING:
    from adtide.settings import Settings


class Action(StrEnum):
    LIST = "list"
    ROLLBACK = "rollback"
    PIN = "pin"
    UNPIN = "unpin"


@command("home", "db", "json", panel=Panel.OPERATE)
def models(
    settings: "Settings",
    action: Annotated[
        Action,
        typer.Argument(help="`rollback` makes an earlier version live. `pin` keeps fine-tunes from replacing it."),
    ] = Action.LIST,
    version: Annotated[
        int | None,
        typer.Argument(help="By default the one before the live one for `rollback`, and the live one for `pin`."),
    ] = None,
) -> None:
    """List the cLSTM's versions, roll back to one, or pin one."""
    from storage.ads import versions

    if version is not None and action in (Action.LIST, Action.UNPIN):
        raise UserError(f"`models {action}` takes no version.")
    db = settings.database()
    with db.read() if action == Action.LIST else db.write() as conn:
        live = versions.live(conn)
        if action == Action.ROLLBACK:
            live = versions.choose(conn, versions.previous(conn) if version is None else version, pinned=live.pinned)
        elif action != Action.LIST:
            live = versions.choose(conn, version, pinned=action == Action.PIN)
        stored = versions.listed(conn)

    headers = "version", "state", "trained", "cause", "mrr", "mrr_before", "bytes"
    states = {live.version: "pinned" if live.pinned else "live"}
    rows = [
        (number, states.get(number), _time(created), origin.cause, origin.mrr, origin.mrr_before, size)
        for number, created, size, origin in stored
    ]
    if settings.as_json:
        listed = [dict(zip(headers, row, strict=True)) for row in rows]
        print_json({"live": live.version, "pinned": live.pinned, "models": listed})
    elif rows:
        print_table([header.replace("_", " ") for header in headers], rows)
    else:
        note("No model is live yet, so rankings rest on the counts alone.")
        note(f"`learn` trains one at once. A worker's is first judged on {settings.ads.judging_clicks} later clicks.")


def _time(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
