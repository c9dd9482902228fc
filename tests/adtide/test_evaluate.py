import pytest

from streams.simulator import Simulator, to_json_lines


@pytest.fixture
def log(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_bytes(to_json_lines(Simulator(shown=True).events(3000)))
    return path


def test_it_prints_table_1_writes_the_report_and_stores_nothing(cli, log):
    printed = cli("evaluate", log, "--method", "counts", "--method", "cf-user", "--report", "report.html").stdout
    assert all(text in printed for text in ("Acc@15", "cf-user", "New queries", "present-ranker", "flatters"))
    assert "present-ranker" in (cli.folder / "report.html").read_text(encoding="utf-8")
    assert not cli.home.exists()


def test_it_reads_the_kdd_cup_layout(cli, tmp_path):
    lines = (f"1\t2\t9\t{100 + row % 3}\t5\t2\t1\t{row % 3}\t7\t8\t9\t{1 + row % 5}\n" for row in range(200))
    (tmp_path / "training.txt").write_text("".join(lines))
    (tmp_path / "queryid_tokensid.txt").write_text("0\t1|2\n1\t2|3\n2\t4\n")
    result = cli.json("evaluate", "training.txt", "--method", "counts", "--split", "random", "--min-clicks", "2")
    everything = result["slices"][0]
    assert result["learnt_clicks"] + everything["clicks"] == 200
    assert everything["rows"][0]["mrr"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--report", "missing/report.html"], "no folder missing"), (["--seed", "shoes", "--paper"], "do not apply")],
)
def test_what_cannot_work_is_refused_in_a_line(cli, log, arguments, cause):
    assert cause in cli("evaluate", log, *arguments, status=1).stderr.splitlines()[-1]
