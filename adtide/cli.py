"""The `adtide` program."""

import atexit
import gc
import importlib
import os
import pkgutil
import sys
from typing import Annotated

import typer

from adtide import commands
from adtide.command import app
from adtide.output import printable
from models.errors import UserError


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"adtide {version('adtide')}")
        raise typer.Exit


@app.callback()
def _program(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """A streaming learner for sponsored search: ad rankings and long-tail keywords, fresh on Kafka."""


def main() -> None:
    # Collecting the imported libraries' objects, as they load and again at exit, is a quarter of a short command.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    # Our matrix products are small, and idle BLAS threads spin on the cores that the other processes need.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    for module in pkgutil.iter_modules(commands.__path__):
        importlib.import_module(f"{commands.__name__}.{module.name}")
    try:
        app(prog_name="adtide")
    except (UserError, PermissionError, FileExistsError, NotADirectoryError) as error:
        sys.exit("\n".join(map(printable, f"adtide: {error}".split("\n"))))
