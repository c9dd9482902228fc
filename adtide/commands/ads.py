"""`adtide ads`."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING, Annotated, BinaryIO

import typer

from adtide.command import Panel, command
from adtide.output import note, print_json, print_table
from models import limits
from models.ads.options import MOST_ADS
from models.errors import UserError

if TYPE_CHECKING:
    from adtide.settings import Settings
    from models.ads.asks import CheckedAsk

_ASKS_AT_ONCE = 2_048


@command("home", "db", "json", panel=Panel.ASK)
def ads(
    settings: "Settings",
    words: Annotated[list[str] | None, typer.Argument(help="The search query.", metavar="QUERY")] = None,
    user: Annotated[str | None, typer.Option(help="Rank for this user.", show_default=False)] = None,
    top: Annotated[int | None, typer.Option(min=1, max=MOST_ADS, help="How many ads; 20 by default.")] = None,
    batch: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(
            metavar="FILE",
            help="JSON Lines of `query`, `user` and `candidates`, answered line for line as JSON; - is standard input.",
        ),
    ] = None,
) -> None:
    """Rank ads for a query."""
    from models.ads.asks import Ask, CheckedAsk
    from streams.ads.ranker import Ranker

    query = " ".join(words) if words else None
    if (query is None) == (batch is None) or (batch and user):
        raise UserError("Give either a query, perhaps with --user, or --batch FILE.")
    ask = None if query is None else CheckedAsk.of(Ask(query, user))
    ranker = Ranker(settings.database(), settings.ads, strict=True)
    if ask is not None:
        (ranking,) = ranker.rank([ask], top)
        if settings.as_json:
            print_json(ranking)
        else:
            rows = [(place, ad.ad, ad.score, ad.p_click, ad.reason) for place, ad in enumerate(ranking.ads, 1)]
            print_table(("", "ad", "score", "p_click", "reason"), rows, f"{ranking.query} (basis: {ranking.basis})")
            if len(rows) < (top or settings.ads.top) and not ranker.scorer.finder.stock.unlisted:
                note("Only the catalogue's active ads rank. The setting partial_catalogue lets other clicked ads in.")
            elif not rows:
                note("No ad can rank yet: no click has been learnt, and the catalogue has no active ad.")
        return
    lines = refused = 0
    for part in _parts(batch) if batch else ():
        rankings = iter(ranker.rank([line for line in part if not isinstance(line, str)], top))
        print_json(*({"error": line, "ads": []} if isinstance(line, str) else next(rankings) for line in part))
        refused += sum(isinstance(line, str) for line in part)
        lines += len(part)
    problem = f"{refused:,} of {lines:,} lines could not be ranked. Their answers have an `error`."
    if 0 < refused == lines:
        raise UserError(problem)
    if refused:
        note(problem)


def _parts(file: BinaryIO) -> "Iterator[list[CheckedAsk | str]]":
    """Each line's ask, or why it is none. A blank line or query asks for the default ranking."""
    import msgspec

    from models.ads.asks import Ask, CheckedAsk

    decoder, read = msgspec.json.Decoder(Ask), partial(file.readline, limits.LINE_BYTES + 1)
    part: list[CheckedAsk | str] = []
    for number, line in enumerate(iter(read, b""), 1):
        try:
            if len(line) > limits.LINE_BYTES:
                while line and not line.endswith(b"\n"):
                    line = read()
                raise UserError(f"It is over {limits.LINE_BYTES:,} bytes.")
            text = line.decode("utf-8-sig")
            part.append(CheckedAsk.of(decoder.decode(text) if text.strip() else Ask(""), blank=True))
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError, UserError) as error:
            part.append(f"Line {number}: {error}")
        if len(part) == _ASKS_AT_ONCE:
            yield part
            part = []
    yield part
