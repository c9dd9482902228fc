"""`adtide keywords`."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.output import amount, note, print_json, print_table
from models.answers import KeywordList
from models.errors import UserError
from models.keywords.options import KeywordOptions, Match, Method

if TYPE_CHECKING:
    from adtide.settings import Settings
    from storage.database import Database
    from streams.keywords.suggester import Suggester

_FILTERS, _EXPORT = "Filters", "Export"
_COLUMNS = ("keyword", "kind", "via", "score", "searches", "clicks", "competition", "trend", "topic")


@command("home", "db", "json", panel=Panel.ASK)
def keywords(
    settings: "Settings",
    seed: Annotated[
        list[str] | None, typer.Argument(help="A word or a phrase.", metavar="[SEED]", show_default=False)
    ] = None,
    batch: Annotated[
        Path | None,
        typer.Option(
            help="A seed a line, each answered by a line of JSON; - is standard input.", metavar="FILE", allow_dash=True
        ),
    ] = None,
    top: Annotated[int | None, typer.Option(help="Related terms, and keywords, in a list; 20 by default.")] = None,
    min_words: Annotated[
        int | None, typer.Option(help="Fewest words in a keyword; 3 by default.", rich_help_panel=_FILTERS)
    ] = None,
    min_searches: Annotated[
        int | None, typer.Option(help="Fewest searches for a keyword; 3 by default.", rich_help_panel=_FILTERS)
    ] = None,
    deny: Annotated[
        list[str] | None,
        typer.Option(help="A word or phrase to leave out; repeatable.", metavar="TEXT", rich_help_panel=_FILTERS),
    ] = None,
    method: Annotated[
        Method, typer.Option(help="adtide's own, or the keyword paper's with one of its samplers.")
    ] = Method.ADTIDE,
    csv: Annotated[
        bool, typer.Option("--csv", help="Print CSV for Google Ads Editor.", rich_help_panel=_EXPORT)
    ] = False,
    campaign: Annotated[str, typer.Option(help="The CSV's campaign.", rich_help_panel=_EXPORT)] = "adtide",
    match: Annotated[Match, typer.Option(help="The CSV's match type.", rich_help_panel=_EXPORT)] = Match.PHRASE,
) -> None:
    """A seed's rivals, and the long-tail keywords worth bidding on. Without a seed, proposes some."""
    if seed and batch:
        raise UserError("Give a seed or --batch, not both.")
    if csv and not (seed or batch):
        raise UserError("--csv needs a seed or --batch.")
    options = settings.keywords.with_limits(top, min_words, min_searches)
    options = replace(options, deny_words=(*options.deny_words, *(deny or ())))
    suggester = _suggester(settings.database(), options, method)
    if not (seed or batch):
        _propose(suggester, options.top, as_json=settings.as_json)
        return
    lists = map(suggester.suggest, _lines(batch) if batch else [" ".join(seed or ())])
    if csv:
        _export(lists, campaign, match)
        return
    for answer in lists:
        (print_json if settings.as_json or batch else _print)(answer)


def _suggester(db: "Database", options: KeywordOptions, method: Method) -> "Suggester":
    if method is Method.ADTIDE:
        from streams.keywords.suggester import Suggester

        return Suggester(db, options)
    from streams.keywords.paper import PaperSuggester

    return PaperSuggester(db, options, "gibbs" if method is Method.GIBBS else "lightlda")


def _lines(path: Path) -> list[str]:
    try:
        text = (sys.stdin.buffer.read() if str(path) == "-" else path.read_bytes()).decode("utf-8-sig")
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8.") from None
    return text.removesuffix("\n").split("\n") if text else []


def _propose(suggester: "Suggester", top: int, *, as_json: bool) -> None:
    seeds = suggester.seeds()[:top]
    if as_json:
        print_json({"seeds": seeds})
    elif seeds:
        print_table(("seed", "searches"), ((busy.term, busy.searches) for busy in seeds), "Seeds to ask for")
    else:
        note("No seeds to propose yet: too few queries have been learnt, or too few users searched them.")


def _export(lists: Iterable[KeywordList], campaign: str, match: Match) -> None:
    from models.keywords.export import ads_editor_csv

    lists = list(lists)
    export = ads_editor_csv(lists, campaign, match)
    sys.stdout.buffer.write(export.csv)
    for answer in lists:
        if answer.reason:
            note(f"No keywords for {answer.seed}: {answer.reason}.")
    if export.too_long:
        note(f"Left out {amount(export.too_long, 'keyword')} over Google's 80 characters or 10 words.")


def _print(answer: KeywordList) -> None:
    if answer.related:
        rows = ((related.term, related.score) for related in answer.related)
        print_table(("term", "score"), rows, f"Related to {answer.seed}")
    if answer.keywords:
        items = ([getattr(item, name) for name in _COLUMNS] for item in answer.keywords)
        print_table(_COLUMNS, items, f"Keywords for {answer.seed}")
    if answer.reason:
        note(f"No keywords for {answer.seed}: {answer.reason}.")
    if answer.removed:
        note("Removed: " + ", ".join(f"{count:,} by {name}" for name, count in answer.removed.items()) + ".")
