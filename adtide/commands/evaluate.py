"""`adtide evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from adtide.command import Panel, command
from adtide.file_options import Files, file_options
from adtide.output import note, print_json, print_table
from models.errors import UserError
from streams.evaluation.options import EvaluationOptions, Method, Split
from streams.logs.options import ReadOptions

if TYPE_CHECKING:
    import polars as pl

    from adtide.settings import Settings

_DEFAULTS = EvaluationOptions()


def _ads(help_text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=help_text, rich_help_panel="Ad rankings", **more)


def _keywords(help_text: str, *flags: str, **more: Any) -> Any:
    return typer.Option(*flags, help=help_text, rich_help_panel="Keyword lists", **more)


@command("json", panel=Panel.LOGS)
@file_options
def evaluate(
    settings: "Settings",
    files: Files,
    reading: ReadOptions,
    methods: Annotated[list[Method] | None, _ads("Only this method; repeat it for more.", "--method")] = None,
    split: Annotated[Split, _ads("Hold out the latest clicks or, as the paper does, random ones.")] = _DEFAULTS.split,
    test_share: Annotated[float, _ads("The share to hold out.", min=0.001, max=0.999)] = _DEFAULTS.test_share,
    live: Annotated[int, _ads("Also test, then train, in this many steps.", min=0, metavar="STEPS")] = 0,
    paper: Annotated[bool, _ads("Give the LSTMs the paper's sizes and stopping rule. Slow.", "--paper")] = False,
    min_clicks: Annotated[int, _ads("Keep only users, queries and ads with this many clicks.", min=0)] = 0,
    report: Annotated[Path | None, _ads("Write the tables, with plots, to this HTML file.", dir_okay=False)] = None,
    seeds: Annotated[
        list[str] | None, _keywords("Judge the lists for this seed; repeat it for more.", "--seed")
    ] = None,
    rivals: Annotated[
        Path | None, _keywords("A file with a group of rivals a line.", exists=True, dir_okay=False)
    ] = None,
    max_events: Annotated[int, typer.Option(help="Of a longer log, use the latest.", min=1)] = _DEFAULTS.max_events,
) -> None:
    """Measure quality on your own log: ad rankings if it has clicks, or else keyword lists. Stores nothing."""
    from adtide.reading import read_logs
    from streams.evaluation.holdout import clicks_of, prepared

    chosen = tuple(method for method in Method if not methods or method in methods)
    options = EvaluationOptions(chosen, split, test_share, live, paper, min_clicks, max_events)
    if report is not None and not report.parent.is_dir():
        raise UserError(f"There is no folder {report.parent} for the report.")
    events, left_out = prepared((chunk.events for chunk in read_logs(files, reading)), options)
    if left_out:
        note(f"Left out the {left_out:,} earliest events; --max-events takes more.")
    for_ads = report is not None or options != EvaluationOptions(max_events=max_events)
    if seeds or rivals or not (for_ads or len(clicks_of(events))):
        if for_ads:
            raise UserError("--seed and --rivals judge keyword lists, so the options for ad rankings do not apply.")
        _evaluate_keywords(settings, events, seeds or [], rivals)
    else:
        _evaluate_ads(settings, events, options, report)


def _evaluate_ads(settings: "Settings", events: "pl.DataFrame", options: EvaluationOptions, path: Path | None) -> None:
    from streams.evaluation.ads import evaluate_ads

    outcome = evaluate_ads(events, options, settings.ads, lambda method: note(f"Evaluating {method}."))
    if settings.as_json:
        print_json(outcome.evaluation)
    else:
        for table in outcome.evaluation.tables():
            print_table(table.headers, table.rows, table.title)
        print(*outcome.evaluation.notes, sep="\n")
    if path is not None:
        from streams.evaluation.report import report

        try:
            path.write_text(report(outcome), encoding="utf-8")
        except OSError as error:
            raise UserError(f"Could not write {path}: {error.strerror}.") from None
        note(f"Wrote {path}.")


def _evaluate_keywords(settings: "Settings", events: "pl.DataFrame", seeds: list[str], rivals: Path | None) -> None:
    from adtide.keyword_tables import print_keyword_evaluation
    from streams.evaluation.keywords import evaluate_keywords

    note("Evaluating keyword lists. The paper's method fits a model for each seed, so many seeds take a while.")
    result = evaluate_keywords(events, seeds, rivals, settings.keywords)
    if settings.as_json:
        print_json(result)
    else:
        print_keyword_evaluation(result)
