"""Programs that some tests need."""

import os
import shutil

import pytest


def missing(name):
    """Skips the test, but fails it in CI, which must run them all."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def require(program):
    return shutil.which(program) or missing(program)
