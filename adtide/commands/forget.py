"""`adtide forget`."""

from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, printable
from models import limits
from models.errors import UserError

if TYPE_CHECKING:
    from adtide.settings import Settings

User = Annotated[str, typer.Argument(help="The user's id, exactly as events give it.", show_default=False)]


@command("home", "db", "broker", "prefix", "json", panel=Panel.OPERATE)
def forget(settings: "Settings", user: User) -> None:
    """Erase a user for good, also while workers run. Their events stay counted, as nobody's."""
    from streams.forget import forget as erase

    encoded = user.encode(errors="replace")
    if not user.strip() or len(encoded) > limits.ID_BYTES or encoded.decode() != user:
        raise UserError(f"A user's id is 1 to {limits.ID_BYTES} bytes of UTF-8, and not blank.")
    had_clicks, withdrawing = erase(settings.database(), user)
    if not had_clicks:
        note("No click was held under this id. If there should have been, check its spelling and letter case.")
    if settings.as_json:
        print_json({"user": user, "withdrawing": withdrawing})
        return
    print(f"Forgot {printable(user)}.")
    if withdrawing:
        print(f"The worker withdraws their rankings ({withdrawing:,}) from the topic: now, or when it next runs.")
