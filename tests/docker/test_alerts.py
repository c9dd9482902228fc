"""The alert rules, run by promtool on made-up series with a sample a minute."""

import subprocess

import pytest
import yaml

from tests.rig.cli import ROOT
from tests.rig.programs import require

RULES = ROOT / "docker" / "alerts.yml"
ALERTS = [
    rule["alert"] for group in yaml.safe_load(RULES.read_text())["groups"] for rule in group["rules"] if "alert" in rule
]

HEALTHY = {
    "up{}": "1x180",
    "adtide_database_up{}": "1x180",
    "adtide_lag_known{}": "1x180",
    'adtide_state{state="lagging"}': "0x180",
    'adtide_state{state="stalled"}': "0x180",
    'adtide_state{state="stopped"}': "0x180",
    "adtide_ingest_lag_seconds{}": "0.1x180",
    'adtide_learner_lag_seconds{learner="ads"}': "0.2x180",
    'adtide_answers_waiting_seconds{learner="ads"}': "0.3x180",
    "adtide_lost_records_total{}": "5x180",
    'adtide_last_event_timestamp_seconds{kind="search"}': "0+60x180",
    'adtide_last_event_timestamp_seconds{kind="click"}': "0+60x180",
    'adtide_last_event_timestamp_seconds{kind="backfill"}': "0x180",
    "adtide_searches_total{}": "0+6000x180",
    "adtide_clicks_total{}": "0+600x180",
    'adtide_dead_letters_total{cause="broken-json"}': "0+3x180",
    'adtide_live_mrr{ranker="blend"}': "0.55x180",
    'adtide_live_mrr{ranker="counts"}': "0.5x180",
    'adtide_fine_tunes_total{outcome="accepted"}': "0+0.1x180",
    'adtide_fine_tunes_total{outcome="refused"}': "0+0.1x180",
    'adtide_http_requests_total{route="/v1/ads",status="200"}': "0+900x180",
    'adtide_http_requests_total{route="/v1/ads",status="503"}': "0+1x180",
}
LAGGING = {'adtide_state{state="lagging"}': "1x180"}
MORE_CLICKS = {"adtide_clicks_total{}": "0+600x150 93000+3000x29"}

# What differs from HEALTHY, and the one alert that must be firing after three hours.
CASES = {
    "healthy": ({}, None),
    "a dead worker": ({"up{}": "1x170 0x9"}, "AdtideDown"),
    "no target": ({"up{}": "_"}, "AdtideDown"),
    "no database": ({"adtide_database_up{}": "0x180", "adtide_lag_known{}": "0x180"}, "AdtideDatabaseAway"),
    "no broker": ({"adtide_lag_known{}": "1x170 0x9"}, "AdtideKafkaAway"),
    "a stall": ({'adtide_state{state="stalled"}': "0x170 1x9"}, "AdtideNotWorking"),
    "a short fail-over": ({'adtide_state{state="stopped"}': "0x179 1"}, None),
    "overload": (LAGGING | {"adtide_ingest_lag_seconds{}": "0+10x180"}, "AdtideFallingBehind"),
    "catching up": (LAGGING | {"adtide_ingest_lag_seconds{}": "9000-10x180"}, None),
    "a slow learner": ({'adtide_learner_lag_seconds{learner="ads"}': "0+5x180"}, "AdtideAnswersStale"),
    "slow publishing": ({'adtide_answers_waiting_seconds{learner="ads"}': "0+9x180"}, "AdtideAnswersStale"),
    "a loss during an outage": ({"adtide_lost_records_total{}": "0x10 _x160 70x9"}, "AdtideRecordsLost"),
    "silent clicks": ({'adtide_last_event_timestamp_seconds{kind="click"}': "0+60x150 9000x29"}, "AdtideInputSilent"),
    "clicks never tracked": ({'adtide_last_event_timestamp_seconds{kind="click"}': "_"}, "AdtideNoClickEver"),
    "a click farm": (MORE_CLICKS, "AdtideClickRateJumped"),
    "most clicks missing": ({"adtide_clicks_total{}": "0+600x150 90100+100x29"}, "AdtideClickRateJumped"),
    "a backfill of clicks": (
        MORE_CLICKS | {'adtide_last_event_timestamp_seconds{kind="backfill"}': "0x150 9060+60x29"},
        None,
    ),
    "a broken producer": (
        {'adtide_dead_letters_total{cause="broken-json"}': "0x150 0+500x29"},
        "AdtideDeadLettersRising",
    ),
    "a bad model": ({'adtide_live_mrr{ranker="blend"}': "0.4x180"}, "AdtideRankingWorseThanCounts"),
    "no fine-tune passes": ({'adtide_fine_tunes_total{outcome="accepted"}': "3x180"}, "AdtideFineTunesRefused"),
    "failing requests": ({'adtide_http_requests_total{route="/v1/ads",status="503"}': "0+90x180"}, "AdtideHttpFailing"),
}


@pytest.mark.parametrize(("changes", "alert"), CASES.values(), ids=CASES)
def test_each_trouble_fires_its_own_alert_and_no_other(tmp_path, changes, alert):
    series = [
        {"series": name.replace("{", '{job="adtide",'), "values": values}
        for name, values in (HEALTHY | changes).items()
    ]
    firing = {
        "expr": 'count by (alertname) (ALERTS{alertstate="firing"})',
        "eval_time": "3h",
        "exp_samples": [{"labels": f'{{alertname="{alert}"}}', "value": 1}] if alert else [],
    }
    test = {
        "rule_files": [str(RULES)],
        "tests": [{"interval": "1m", "input_series": series, "promql_expr_test": [firing]}],
    }
    (tmp_path / "test.yml").write_text(yaml.safe_dump(test))
    done = subprocess.run([require("promtool"), "test", "rules", tmp_path / "test.yml"], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("alert", ALERTS)
def test_every_alert_is_tested_and_has_an_entry_in_the_runbook(alert):
    assert alert in {expected for _, expected in CASES.values()}
    assert f"| `{alert}` |" in (ROOT / "docs" / "operations.md").read_text()
