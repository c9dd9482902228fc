"""Python runs this at the start of each process that has this folder on its PYTHONPATH."""

from tests.campaign import traps

traps.install()
