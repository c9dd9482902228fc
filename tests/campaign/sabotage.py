"""Copies of the product with one safeguard switched off, to show that the campaign can fail."""

import shutil

from tests.rig.cli import ROOT

SAFEGUARDS = {
    "offset-check": [("storage/offsets.py", "partition=number, next_offset=expected)", "partition=number)")],
    "fencing": [
        ("storage/leases.py", ", leases.c.epoch == lease.epoch)", ")"),
        ("streams/kafka/publisher.py", '{self._lease.name}",', '{self._lease.name}-{self._lease.epoch}",'),
    ],
}
"""For each, the files to change, with the old text and the new."""


def copy_without(safeguard, folder):
    for package in ("adtide", "streams", "storage", "models", "tests"):
        shutil.copytree(ROOT / package, folder / package)
    for name, old, new in SAFEGUARDS[safeguard]:
        text = (folder / name).read_text()
        assert text.count(old) == 1, f"{name} has changed: {old!r} should stand in it once"
        (folder / name).write_text(text.replace(old, new))
    return folder
