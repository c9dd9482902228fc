"""An evaluation as one HTML page that needs no other file."""

from base64 import b64encode
from html import escape

from streams.evaluation import plots
from streams.evaluation.ads import Outcome
from streams.evaluation.results import Table

_PAGE = """<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>adtide: ad rankings evaluated</title>
<style>
body {{ font: 15px/1.5 system-ui, sans-serif; max-width: 62rem; margin: 2rem auto; padding: 0 1rem; color: #1c2430 }}
h2 {{ font-size: 1.1rem; margin-top: 2.5rem }}
table {{ border-collapse: collapse; font-variant-numeric: tabular-nums; width: 100% }}
th, td {{ padding: .3rem .6rem; text-align: right; border-bottom: 1px solid #dde2e8 }}
th:first-child, td:first-child {{ text-align: left }}
img {{ width: 100% }}
</style>
<h1>Ad rankings evaluated</h1>
{}
</html>
"""


def report(outcome: Outcome) -> str:
    evaluation = outcome.evaluation
    parts = [
        *map(_table, evaluation.tables()),
        _list("ul", evaluation.notes),
        _plot("Share of the clicked ads among the first k", plots.accuracy_curves(evaluation.slices[0])),
        _plot("MRR with its 95% confidence interval", plots.mrr_by_slice(evaluation.slices)),
        _plot("MRR through the test clicks", plots.mrr_over_time(outcome.ranks, outcome.weights)),
    ]
    if outcome.query_map is not None:
        title = "The cLSTM's encodings of test queries, by the ad that they led to (the paper's Figure 5)"
        parts += [_plot(title, plots.encodings(outcome.query_map)), _list("ol", outcome.query_map.ads)]
    return _PAGE.format("\n".join(parts))


def _table(table: Table) -> str:
    head = "".join(f"<th>{escape(header)}</th>" for header in table.headers)
    rows = ("".join(f"<td>{_cell(value)}</td>" for value in row) for row in table.rows)
    return f"<h2>{escape(table.title)}</h2><table>{''.join(f'<tr>{row}</tr>' for row in (head, *rows))}</table>"


def _cell(value: str | float | None) -> str:
    return f"{value:.3f}" if isinstance(value, float) else escape(str(value or "–"))


def _list(tag: str, items: list[str]) -> str:
    return f"<{tag}>{''.join(f'<li>{escape(item)}</li>' for item in items)}</{tag}>"


def _plot(title: str, svg: bytes) -> str:
    source = f"data:image/svg+xml;base64,{b64encode(svg).decode()}"
    return f'<h2>{escape(title)}</h2><img alt="{escape(title)}" src="{source}">'
