"""Results go to standard output; progress and notes go to standard error."""

import sys
from collections.abc import Iterable, Sequence

import msgspec

# A terminal would act on these, and users' text must stay text.
_CONTROLS = {code: f"\\x{code:02x}" for code in (*range(0x20), *range(0x7F, 0xA0))}


def printable(value: object) -> str:
    return str(value).translate(_CONTROLS)


def print_json(*values: object) -> None:
    """Each value on a line of its own."""
    sys.stdout.buffer.write(msgspec.json.Encoder().encode_lines(values))
    sys.stdout.flush()


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]], title: str | None = None) -> None:
    """Numbers are set to the right, None is a dash, and no cell is read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    rows = list(rows)
    heading = Text(printable(title), style="bold") if title else None
    table = Table(title=heading, title_justify="left", box=box.SIMPLE_HEAD, show_header=any(headers))
    for column, header in enumerate(headers):
        numeric = any(isinstance(row[column], int | float) for row in rows)
        table.add_column(header, justify="right" if numeric else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    Console(width=None if sys.stdout.isatty() else 200).print(table)


def amount(number: int, noun: str, ending: str = "s") -> str:
    return f"{number:,} {noun}{ending * (number != 1)}"


def searches_and_clicks(searches: int, clicks: int) -> str:
    return f"{amount(searches, 'search', 'es')} and {amount(clicks, 'click')}"


def note(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


def _cell(value: object) -> str:
    if value is None:
        return "-"
    if isinstance(value, float):
        return f"{value:,.3f}"
    return f"{value:,}" if type(value) is int else printable(value)
