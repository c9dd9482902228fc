"""Injects faults into adtide under load, and checks that nothing was lost, counted twice or left stale."""

import argparse
import shutil
import sys
import tempfile
from pathlib import Path

from adtide.output import print_table
from tests.campaign.campaign import run_campaign
from tests.campaign.sabotage import SAFEGUARDS, copy_without
from tests.rig.cli import ROOT


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.campaign", description=__doc__)
    parser.add_argument("database", choices=["sqlite", "postgres"])
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--events", type=int, default=2_000_000, help="at least so many are sent")
    parser.add_argument("--seed", type=int, default=1, help="fixes the simulated world and the order of the faults")
    parser.add_argument("--only", default="", metavar="TEXT", help="only the faults whose description holds this")
    parser.add_argument("--without", choices=list(SAFEGUARDS), help="run a scratch copy that lacks this safeguard")
    given = parser.parse_args()

    folder = Path(tempfile.mkdtemp(prefix="adtide-campaign-"))
    print(f"The workers' logs are in {folder}, which stays unless the campaign passes.", file=sys.stderr)
    root = copy_without(given.without, folder / "copy") if given.without else ROOT
    result = run_campaign(folder, given.database, given.faults, given.events, given.seed, only=given.only, root=root)
    print_table(("fault", "times"), sorted(result.faults.items()))
    print_table(("", ""), result.figures.items())
    if result.problems:
        sys.exit("\n".join(f"FAILED: {problem}" for problem in result.problems))
    print("Passed.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
