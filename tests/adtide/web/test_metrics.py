import re
import subprocess

from prometheus_client.parser import text_string_to_metric_families

from tests.rig.cli import ROOT
from tests.rig.programs import require


def scrape(site):
    families = text_string_to_metric_families(site.get("/metrics").body.decode())
    return {(each.name, *each.labels.values()): each.value for family in families for each in family.samples}


def test_promtool_accepts_the_metrics(site):
    done = subprocess.run(
        [require("promtool"), "check", "metrics"], input=site.get("/metrics").body, capture_output=True
    )
    assert done.returncode == 0, done.stderr


def test_the_metrics_agree_with_status(site):
    status, found = site.cli.json("status"), scrape(site)
    assert (found["adtide_searches_total",], found["adtide_clicks_total",]) == (status["searches"], status["clicks"])
    assert found["adtide_dead_letters_total", "broken-json"] == status["dead_letters"] == 1
    assert found["adtide_freshness_seconds_count", "rankings"] > 0
    assert found["adtide_lda_sweeps_total",] > 0 > found["adtide_lda_log_likelihood",]
    assert found["adtide_resident_memory_bytes",] > 0


def test_requests_cannot_add_labels(site):
    site.get("/made-up")
    site.get("/v1/ads", query="made-up")
    assert "made-up" not in str(found := scrape(site))
    assert found["adtide_http_requests_total", "other", "404"] >= 1


def test_the_alerts_use_only_metrics_that_exist_and_the_manual_lists_them_all(site):
    served = set(re.findall(r"^# TYPE (\w+)", site.get("/metrics").body.decode(), re.MULTILINE))
    assert set(re.findall(r"(?<!:)\badtide_\w+", (ROOT / "docker" / "alerts.yml").read_text())) <= served
    manual = (ROOT / "docs" / "operations.md").read_text()
    assert [name for name in served if f"`{name.removeprefix('adtide_')}" not in manual] == []
