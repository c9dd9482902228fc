"""A log as bounded chunks of events: files, then lines, then a table's cells or JSON, then `models.events.admit`."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import cache
from typing import NamedTuple, TypeVar

import polars as pl

from models.events import conform
from streams.logs import columns, dates, kdd
from streams.logs.files import LogFile, naming
from streams.logs.layout import EMPTY, Format, Layout, Line, recognise
from streams.logs.lines import LINE, TEXT, Block, RefusedRow, blocks
from streams.logs.options import DateOrder, ReadOptions
from streams.logs.table import Table, times_of
from streams.logs.tally import Tally

T = TypeVar("T")

AGAIN = "again-"
"""Starts the id of a source that is counted once more."""

_HEAD_CHARACTERS = 1 << 16
_HEAD_LINES = 200


class Chunk(NamedTuple):
    name: str
    """Of the file."""
    source: str | None
    """Its id, if it was given one."""
    events: pl.DataFrame
    """In `models.events.SCHEMA`, in the file's order. `row` is the line number less one."""
    refused: list[RefusedRow]
    progress: float
    """The share of the file that lies behind."""


class Log:
    """One file. Every fault of the file as a whole is a `UserError` that starts with its name."""

    def __init__(self, file: LogFile, options: ReadOptions) -> None:
        self.file, self._options = file, options
        self._chosen = columns.parse(options.columns)
        self._date_order = cache(self._find_date_order)
        self.tally = Tally()
        """Of the latest reading."""
        with naming(file):
            self.layout: Layout = recognise(self._head(), self._chosen)
            self._words = kdd.query_words(file.path) if self.layout.format is Format.KDD else None

    def chunks(self, source: str | None = None) -> Iterator[Chunk]:
        """Reads the file from its start."""
        self.tally = Tally()
        table = self.layout.dialect and Table(self.layout, self._date_order, self._words)
        with naming(self.file):
            for block, cells in _read_ahead(self._cells()):
                rows = len(block.lines) + len(block.refused)
                events, block = table.read(block, cells) if table else self._read_json(block)
                events, outside = self._in_period(events)
                events = conform(events.with_columns(row=LINE - 1, source=pl.lit(source, pl.String)))
                if source and source.startswith(AGAIN):  # or its events would be dropped as repeats of themselves
                    events = events.with_columns(pl.col("id", "query_id") + source[-6:])
                refused = sorted(block.refused)
                self.tally.add(rows, events, refused, outside)
                yield Chunk(self.file.name, source, events, refused, block.progress)

    def sample(self) -> None:
        """Reads only until the tally has no complaint, which in a good file is the first chunk."""
        for _ in self.chunks():
            if not self.tally.complaint():
                return

    def _head(self) -> list[Line]:
        """The first lines that are not empty. Those that will be refused still tell the layout."""
        with closing(blocks(self.file.path, self._options.encoding, _HEAD_CHARACTERS)) as pieces:
            for block in pieces:
                lines = block.lines.filter(~TEXT.str.contains(EMPTY)).select(LINE, TEXT).head(_HEAD_LINES).rows()
                lines += ((row.line, row.original.decode(errors="replace")) for row in block.refused[:_HEAD_LINES])
                if lines:
                    return [Line(*line) for line in sorted(lines)[:_HEAD_LINES]]
        return []

    def _body(self) -> Iterator[Block]:
        """The rows below the header. Files that were joined end to end repeat it."""
        layout = self.layout
        pieces = blocks(self.file.path, self._options.encoding)
        wanted = (layout.header_line < LINE) & ~TEXT.str.contains(EMPTY)
        if len(layout.header) > 1:
            wanted &= TEXT.str.strip_prefix("\ufeff") != layout.header_text
        for block in layout.dialect.whole_rows(pieces) if layout.dialect else pieces:
            refused = [row for row in block.refused if row.line > layout.header_line]
            yield Block(block.lines.filter(wanted), refused, block.progress)

    def _cells(self) -> Iterator[tuple[Block, pl.DataFrame]]:
        dialect = self.layout.dialect
        for block in self._body():
            yield block, dialect.cells(block.lines, self.layout.roles) if dialect else block.lines

    def _read_json(self, block: Block) -> tuple[pl.DataFrame, Block]:
        from streams.logs import json_lines

        return json_lines.read(block, self._chosen)

    def _in_period(self, events: pl.DataFrame) -> tuple[pl.DataFrame, int]:
        """The events between `since` and `until`, and how many rows that leaves out."""
        since, until = self._options.since, self._options.until
        if since is None and until is None:
            return events, 0
        ts = pl.col("ts").fill_null(-1) if "ts" in events else pl.lit(-1)
        inside = events.filter(
            ts.is_between(-1 if since is None else since, float("inf") if until is None else until, "left")
        )
        return inside, events["line"].n_unique() - inside["line"].n_unique()

    def _find_date_order(self) -> DateOrder:
        times = (cells.select(LINE, ts=times_of(cells)) for _, cells in self._cells())
        return self._options.dates or dates.date_order(times)


def _read_ahead(items: Iterator[T]) -> Iterator[T]:
    """Makes the next item on another thread, while the last is in use."""
    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = thread.submit(next, items, None)
            yield item
