"""The `adtide` program."""

import importlib
import pkgutil
import sys

from adtide import commands
from adtide.command import app
from models.errors import UserError


def main() -> None:
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    try:
        app(prog_name="adtide")
    except UserError as error:
        sys.exit(f"adtide: {error}")
