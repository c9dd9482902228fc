"""A file as bounded blocks of numbered lines. Parquet and xlsx come as the lines of a CSV file."""

import io
import json
from collections.abc import Generator, Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from models import limits
from models.errors import UserError
from models.refusals import Cause
from streams.logs import containers
from streams.logs.files import Content, open_content

BLOCK_CHARACTERS = 4 << 20

LINE, TEXT = pl.col("line"), pl.col("text")


class RefusedRow(NamedTuple):
    line: int
    """Counted from 1."""
    cause: Cause
    detail: str
    original: bytes


class Block(NamedTuple):
    lines: pl.DataFrame
    """`line` and `text`, without the refused ones."""
    refused: list[RefusedRow]
    progress: float
    """The share of the file that lies behind."""

    def refusing(self, lines: pl.Series, cause: Cause, detail: str) -> "Block":
        """The block with those lines moved to the refused ones."""
        if lines.is_empty():
            return self
        bad = LINE.is_in(lines.implode())
        rows = self.lines.filter(bad).select(LINE, TEXT.cast(pl.Binary)).iter_rows()
        refused = [RefusedRow(line, cause, detail, text[: limits.LINE_BYTES]) for line, text in rows]
        return Block(self.lines.filter(~bad), self.refused + refused, self.progress)


def blocks(path: Path, encoding: str | None, size: int | None = None) -> Generator[Block, None, None]:
    first = 1
    for text, progress in _texts(path, encoding, size or BLOCK_CHARACTERS):
        lines, undecoded = _split(text.removeprefix("\ufeff"))
        detail = f"the bytes are not {encoding or 'UTF-8'}; name the encoding, such as --encoding cp1252"
        refused = [RefusedRow(first + at, Cause.NOT_UTF8, detail, original) for at, original in undecoded]
        block = Block(lines.with_columns(line=pl.int_range(first, first + len(lines))).drop_nulls(), refused, progress)
        first += len(lines)
        overlong = block.lines.filter(TEXT.str.len_bytes() > limits.LINE_BYTES)["line"]
        yield block.refusing(overlong, Cause.TOO_LARGE, f"the line is over {limits.LINE_BYTES:,} bytes")


def _texts(path: Path, encoding: str | None, size: int) -> Iterator[tuple[str, float]]:
    with open_content(path) as content:
        start = content.read(8) or b""
    with open_content(path) as content:
        table = containers.as_csv(start, content, size)
        yield from table or _decoded(content, encoding or json.detect_encoding(start), size)


def _decoded(content: Content, encoding: str, size: int) -> Iterator[tuple[str, float]]:
    """Whole lines, but for one past the limit, of which only enough is kept to refuse it."""
    try:
        reader = io.TextIOWrapper(io.BufferedReader(content), encoding, errors="surrogateescape")
        while text := reader.read(size):
            text += reader.readline(limits.LINE_BYTES + 1)
            rest = text
            while rest and not rest.endswith("\n"):
                rest = reader.readline(size)
            yield text, content.progress()
    except LookupError:
        raise UserError(f"there is no encoding called {encoding!r}.") from None
    except UnicodeError as error:
        raise UserError(f"it is not {encoding} text ({error}). Name its encoding with --encoding.") from None


def _split(text: str) -> tuple[pl.DataFrame, list[tuple[int, bytes]]]:
    """The lines, with null for each that held undecodable bytes; and the places and bytes of those."""
    try:
        return pl.read_lines(text.encode() or b"\n", name="text"), []
    except UnicodeEncodeError:
        lines = text.removesuffix("\n").encode(errors="surrogateescape").split(b"\n")
        good = [line if line.decode(errors="ignore").encode() == line else None for line in lines]
        undecoded = [(at, line) for at, line in enumerate(lines) if good[at] is None]
        return pl.Series("text", good, pl.Binary).cast(pl.String).to_frame(), undecoded
