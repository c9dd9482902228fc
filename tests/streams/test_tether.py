import subprocess
import sys

import psutil

from streams.tether import Tethered
from tests.rig.cli import ROOT
from tests.rig.waiting import runs

PARENT = """
import pathlib, sys
from streams.tether import Tethered
child = Tethered(["sh", "-c", "sleep 600 & sleep 600"], pathlib.Path(sys.argv[1]))
child.process.wait()
"""


def running(processes):
    return list(filter(runs, processes))


def test_children_and_theirs_end_when_the_parent_is_killed(tmp_path, wait_until):
    with subprocess.Popen([sys.executable, "-c", PARENT, tmp_path / "log"], cwd=ROOT) as parent:
        watched = psutil.Process(parent.pid)
        wait_until(lambda: [p.name() for p in watched.children(True)].count("sleep") == 2)
        family = watched.children(recursive=True)
        parent.kill()
    wait_until(lambda: not running(family))


def test_a_child_that_ignores_the_request_is_killed(tmp_path, wait_until):
    child = Tethered(["sh", "-c", "trap '' TERM; echo deaf; sleep 600"], tmp_path / "log")
    wait_until(lambda: child.output() == "deaf\n")
    assert child.stop(patience=0.05) == -9
    assert child.stop(patience=0.05) == -9
