from base64 import b64decode
from xml.etree import ElementTree

import polars as pl
import pytest

from models.ads.options import AdsOptions
from models.clstm.options import ClstmOptions
from models.errors import UserError
from models.events import conform
from streams.evaluation import ads
from streams.evaluation.options import EvaluationOptions, Method, Split
from streams.evaluation.report import report
from tests.models.planted_clicks import planted_clicks

QUICK = ClstmOptions(embedding_size=32, cell_size=32, fit_rounds=3, fit_examples=1500)


def evaluate(events, *methods, **options):
    chosen = EvaluationOptions(methods or tuple(Method), **options)
    return ads.evaluate_ads(conform(events), chosen, AdsOptions(clstm=QUICK), lambda _: None)


def rows(outcome, name="All"):
    return {row.method: row for part in outcome.evaluation.slices if part.name == name for row in part.rows}


def test_the_figures_match_a_count_by_hand():
    learnt = [("u", "q", "a", 3), ("u", "q", "b", 2), ("u", "r", "c", 1)]
    held = [("u", "q", "a", 1), ("v", "q", "b", 2), ("v", "new", "never", 1)]
    events = pl.DataFrame(learnt + held, schema=["user", "query", "ad", "count"], orient="row")
    outcome = evaluate(events, Method.COUNTS, Method.CF_USER, test_share=0.5)
    counts = rows(outcome)["counts"]
    assert (counts.clicks, counts.accuracy[1], counts.accuracy[3], counts.mrr) == (4, 0.25, 0.75, 0.5)
    by_slice = {part.name: (part.clicks, part.rows[0].mrr) for part in outcome.evaluation.slices[1:]}
    third = pytest.approx(1 / 3)
    assert by_slice == {
        "New queries": (1, 0),
        "Known queries": (3, pytest.approx(2 / 3)),
        "New users": (3, third),
        "Known users": (1, 1),
    }
    assert rows(outcome)["cf-user"].gain == 0


def test_every_method_is_ranked_and_only_live_ones_learn_the_test_clicks():
    events = pl.concat([planted_clicks(700), planted_clicks(700, products=range(8, 12))])
    events = events.with_columns(ts=1.7e9 + 3600 * pl.int_range(pl.len()))
    mrr = {method: row.mrr for method, row in rows(evaluate(events, test_share=0.5, live_steps=5)).items()}
    assert {method: mrr.pop(method) for method in Method} == dict.fromkeys(Method, 0)
    assert list(mrr) == ["counts, live", "blend-without-clstm, live", "blend, live"]
    assert all(0.5 < live <= 0.8 for live in mrr.values())


def test_the_present_ranker_is_judged_where_a_position_is_known_and_its_bias_is_stated():
    events = pl.DataFrame({"query": "q", "ad": "a", "position": [1, 1, 1, 1, 1, 2, 25, None]})
    assert ads.PRESENT not in rows(evaluate(events, Method.COUNTS, test_share=0.5))
    outcome = evaluate(events.with_columns(shown=["a"]), Method.COUNTS, test_share=0.5)
    present = rows(outcome)[ads.PRESENT]
    assert (present.clicks, present.mrr, present.gain) == (3, pytest.approx(0.5), pytest.approx(-0.5))
    assert "flatters" in outcome.evaluation.notes[-1]


def test_the_papers_protocol_finds_the_planted_ads(monkeypatch):
    monkeypatch.setattr(ads, "PAPER", QUICK)
    outcome = evaluate(planted_clicks(), Method.CLSTM, paper=True, split=Split.RANDOM)
    assert rows(outcome)["clstm"].accuracy[3] > 0.95
    assert "learn from the future" in outcome.evaluation.notes[-1]


def test_a_live_run_needs_the_time_split():
    with pytest.raises(UserError, match="--split time"):
        EvaluationOptions(split=Split.RANDOM, live_steps=3)


@pytest.mark.parametrize("clicks", [2, 600])
def test_the_report_has_four_plots_and_keeps_the_logs_text_as_text(clicks):
    events = planted_clicks(clicks).with_columns(ad="<script>$\\x$" + pl.col("ad"))
    page = report(evaluate(events, Method.CLSTM, Method.COUNTS))
    images = [b64decode(part.split('"')[0]) for part in page.split("base64,")[1:]]
    assert [ElementTree.fromstring(image).tag for image in images] == ["{http://www.w3.org/2000/svg}svg"] * 4
    assert "<script>" not in page
    assert "&lt;script&gt;" in page
