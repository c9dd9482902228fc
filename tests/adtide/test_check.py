import os
import shlex
import subprocess

import pytest

from tests.rig.cli import ADTIDE
from tests.rig.docs import code_blocks


def test_the_manuals_example_prints_what_it_shows(cli):
    (cli.folder / "searches.csv").write_text(code_blocks("files", "csv")[0])
    command, shown = code_blocks("files", "console")[0].split("\n", 1)
    assert cli(*shlex.split(command)[2:]).stdout == shown
    assert not cli.home.exists()


def test_json_has_the_counts_the_time_range_and_the_causes(cli):
    report = cli.json("check", "-", stdin='{"query": "wok", "ts": 1777629600, "count": 2}\n{"ad": "a"}\n')
    assert (report["format"], report["searches"], report["clicks"], report["rejected"]) == ("json-lines", 2, 0, 1)
    assert report["first"] == report["last"] == "2026-05-01T10:00:00Z"
    assert [(cause["cause"], cause["rows"], cause["lines"]) for cause in report["causes"]] == [
        ("missing-field", 1, [2])
    ]


def test_memory_does_not_grow_with_the_file(cli):
    def peak(blocks):
        with (cli.folder / "log.tsv").open("w") as log:
            log.writelines(["query\tuser\n", *["a query of an ordinary length\tu1\n" * 100_000] * blocks])
        with subprocess.Popen([*ADTIDE, "check", log.name], stdout=subprocess.DEVNULL, env=cli.environment()) as check:
            _, status, usage = os.wait4(check.pid, 0)
        assert status == 0
        return usage.ru_maxrss

    assert peak(80) < 1.3 * peak(20)


def test_a_folder_is_summed_and_may_hold_an_empty_file(cli):
    (cli.folder / "logs").mkdir()
    for name, text in {"a": "wok\npan\n", "b": "", "c\x1b[2J": "wok\t5\n"}.items():
        (cli.folder / "logs" / name).write_text(text)
    report = cli.json("check", "logs")
    assert (report["searches"], [file["searches"] for file in report["files"]]) == (7, [2, 0, 5])
    assert "\x1b" not in cli("check", "logs").stdout


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("query,volume\n", [], "it is empty"),
        (
            "query,time\nwok,soon\npan,later\npot,2026-05-01\n",
            [],
            "most of its 3 rows are refused. 2 refused as bad-time",
        ),
        ("wok\n", ["--since", "2026-05-01"], "no event lies between"),
    ],
)
def test_a_file_of_no_use_is_an_error_that_names_the_cause(cli, text, options, message):
    assert f"adtide: standard input: {message}" in cli("check", "-", *options, stdin=text, status=1).stderr


def test_fields_of_json_lines_that_are_not_read_are_named(cli):
    line = '{"query": "tent", "ad_id": "a1", "who": {"id": "u1"}, "_row": 1}'
    assert cli.json("check", "-", stdin=line)["ignored"] == ["ad_id", "who"]
    assert cli.json("check", "-", "--columns", "ad=ad_id,user=who.id", stdin=line)["ignored"] == []
