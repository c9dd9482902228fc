"""Vowpal Wabbit's probabilistic label tree on the split of `adtide evaluate`, tuned on the part that is learnt.

python -m benchmarks.vowpal_wabbit [LOG]
"""

import argparse
import tempfile
from pathlib import Path
from typing import NamedTuple

import polars as pl
from vowpalwabbit import Workspace

from adtide.output import note, print_table
from benchmarks.click_log import click_log, mrr
from models import metrics
from models.baselines.counts import CountBaseline
from models.words import split_words
from streams.evaluation.holdout import Holdout, hold_out
from streams.evaluation.options import TOP, EvaluationOptions, Method
from streams.evaluation.results import Evaluation, slices


class Setting(NamedTuple):
    """Namespaces: u is the user, q the whole query, and w its words."""

    rate: str = "-l 1"
    passes: int = 3
    features: str = ""
    tree: str = "--kary_tree 16"
    update: str = ""


CHOICES = {
    "features": ["--ignore u", "-q uq", "-q uq -q uw", "--ngram w2"],
    "rate": ["-l 0.3", "-l 3"],
    "passes": [6],
    "tree": ["--kary_tree 2"],
    "update": ["--adaptive"],
}


def lines(clicks: pl.DataFrame) -> list[str]:
    """Each click's features. Text goes in hexadecimal, since `|` and `:` mean something to VW."""

    def coded(*texts: str) -> str:
        return " ".join(f"x{text.encode().hex()}" for text in texts)

    asks = clicks.select(pl.col("user").fill_null(""), "query").iter_rows()
    return [f"|u {coded(user)} |q {coded(query)} |w {coded(*split_words(query))}" for user, query in asks]


def rankings(holdout: Holdout, setting: Setting) -> list[list[str]]:
    clicks = holdout.learnt_clicks
    ads = clicks["ad"].unique(maintain_order=True).to_list()
    label = {ad: number for number, ad in enumerate(ads)}
    with tempfile.TemporaryDirectory() as folder:
        examples = Path(folder, "clicks.vw")
        examples.write_text("".join(f"{label[ad]} {x}\n" for ad, x in zip(clicks["ad"], lines(clicks), strict=True)))
        vw = Workspace(
            f"--plt {len(ads)} --top_k {TOP + 5} --loss_function logistic -b 29 --quiet --holdout_off -c -d {examples} "
            f"--passes {setting.passes} {setting.rate} {setting.features} {setting.tree} {setting.update}"
        )
        asks = lines(holdout.test_clicks)
        # VW fills the tree's last node up with labels that do not exist.
        answers = {ask: [ads[number] for number in vw.predict(ask) if number < len(ads)][:TOP] for ask in set(asks)}
        vw.finish()
    return [answers[ask] for ask in asks]


def tuned(validation: Holdout) -> Setting:
    """The best setting, found by changing one thing at a time."""
    scores: dict[Setting, float] = {}
    best = Setting()
    for name, values in CHOICES.items():
        for setting in (best._replace(**{name: value}) for value in [getattr(best, name), *values]):
            if setting not in scores:
                scores[setting] = mrr(rankings(validation, setting), validation.test_clicks)
                note(f"{setting}: validation MRR {scores[setting]:.4f}")
        best = max(scores, key=scores.__getitem__)
    return best


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="?", help="a click log; simulated traffic by default")
    parser.add_argument("--tune", action="store_true", help="search for the setting again, which takes minutes")
    arguments = parser.parse_args()

    holdout = hold_out(click_log(arguments.log), EvaluationOptions())
    setting = tuned(hold_out(holdout.learnt, EvaluationOptions())) if arguments.tune else Setting()
    clicks = holdout.test_clicks
    ranks = {
        Method.COUNTS: metrics.ranks(CountBaseline(holdout.learnt_clicks).rank(clicks, TOP), clicks["ad"]),
        "vowpal-wabbit": metrics.ranks(rankings(holdout, setting), clicks["ad"]),
    }
    print(setting)
    for table in Evaluation("time", holdout.learnt_clicks["count"].sum(), slices(holdout, ranks), []).tables():
        print_table(table.headers, table.rows, table.title)


if __name__ == "__main__":
    main()
