"""Progress on standard error: a bar on a terminal, and a line now and then anywhere else."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from adtide.output import note, printable

Show = Callable[[float, str], None]
"""Takes the share that is done, and a few words on it."""

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress(title: str) -> Iterator[Show]:
    if not sys.stderr.isatty():
        yield _lines(title)
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

    name, words = (TextColumn(text, markup=False) for text in ("{task.description}", "{task.fields[words]}"))
    columns = (name, BarColumn(), TaskProgressColumn(), TimeRemainingColumn(), words)
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(printable(title), total=1, words="")
        yield lambda done, words: bar.update(task, completed=done, words=words)


def _lines(title: str) -> Show:
    shown = time.monotonic()

    def show(done: float, words: str) -> None:
        nonlocal shown
        if time.monotonic() - shown >= _SECONDS_BETWEEN_LINES:
            shown = time.monotonic()
            note(f"{title}: {done:.0%}, {words}")

    return show


@contextmanager
def working(title: str) -> Iterator[None]:
    """For work of unknown length."""
    if not sys.stderr.isatty():
        note(f"{title}.")
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TimeElapsedColumn

    columns = (SpinnerColumn(), title, TimeElapsedColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as spinner:
        spinner.add_task(title)
        yield
