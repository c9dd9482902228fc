"""Lines to cells. Unlike a CSV library, this keeps line numbers, and a stray quote cannot swallow the rows below."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from enum import Enum, auto

import polars as pl

from streams.logs.lines import LINE, Block, RefusedRow

CELL_LINES = 50
"""The most lines that one row may span."""

_HIDDEN = "\x1f"  # stands in for a separator between quotes
_MAY_BE_LEFT_OFF = ("ad", "position", "shown", "bid_on", "competition", "trend", "match_type")


class Quoting(Enum):
    NONE = auto()
    WHERE_NEEDED = auto()
    """Quotes around plain words are text: in a raw tab-separated log, `"red shoes"` is a phrase search."""
    ANYWHERE = auto()


@dataclass(frozen=True)
class Dialect:
    separator: str
    quoting: Quoting
    width: int

    def whole_rows(self, blocks: Iterable[Block]) -> Iterator[Block]:
        """The blocks with each row on one line, and no separator left between quotes."""
        if self.quoting is Quoting.NONE:
            yield from blocks
            return
        waiting = None
        for block in blocks:
            lines = block.lines if waiting is None else pl.concat([waiting, block.lines])
            lines, waiting = self._join(lines, last=False)
            yield block._replace(lines=lines)
        if waiting is not None:
            yield Block(self._join(waiting, last=True)[0], [], 1.0)

    def cells(self, lines: pl.DataFrame, columns: Mapping[str, int]) -> pl.DataFrame:
        """`line` and the named columns, trimmed and unquoted; and whether the row is `short` or has a `surplus`."""
        parts = lines["text"].str.splitn(self.separator, self.width + 1).struct.unnest()
        quoted = self.quoting is not Quoting.NONE and lines["text"].str.contains('"', literal=True).any()
        cells = {name: parts[:, index].str.strip_chars() for name, index in columns.items()}
        return lines.select(
            LINE,
            **{name: self._unquoted(cell) if quoted else cell for name, cell in cells.items()},
            short=parts[:, max(at for name, at in columns.items() if name not in _MAY_BE_LEFT_OFF)].is_null(),
            surplus=parts[:, self.width].str.strip_chars(f'{self.separator} "') != "",
        )

    def as_written(self, row: RefusedRow) -> RefusedRow:
        return row._replace(original=row.original.replace(_HIDDEN.encode(), self.separator.encode()))

    def _unquoted(self, cells: pl.Series) -> pl.Expr:
        cell = pl.lit(cells)
        inner = cell.str.strip_prefix('"').str.strip_suffix('"')
        quoted = cell.str.contains(r'^"([^"]|"")*"$')
        if self.quoting is Quoting.WHERE_NEEDED:
            quoted &= inner.str.contains(f'^$|[",\n{_HIDDEN}]')
        plain = inner.str.replace_many(['""', _HIDDEN], ['"', self.separator]).str.strip_chars()
        return pl.when(quoted).then(plain).otherwise(cell)

    def _join(self, lines: pl.DataFrame, *, last: bool) -> tuple[pl.DataFrame, pl.DataFrame | None]:
        """Mends the lines in which a quote stays open past a separator or the end. The rest waits for more lines."""
        separator = re.escape(self.separator)
        open_quote = f'(^|{separator}) *"([^"{separator}]|"")*({separator}|$)'
        opens = lines["text"].str.contains(open_quote).arg_true()
        if not opens.is_empty():
            lines = lines.with_columns(self._hide_in_tidy_rows(lines["text"], opens))
            opens = opens.filter(lines["text"].gather(opens).str.contains(open_quote))
        if opens.is_empty():
            return lines, None
        cell = f' *+"(?:[^"]++|"")*+" *+| *+(?!")[^{separator}\n]*+'
        row = re.compile(f"(?:{cell})(?:{separator}(?:{cell}))*+")
        quoted = re.compile(f'(?<![^{separator}]) *+"(?:[^"]++|"")*+"')
        texts: list[str] = lines["text"].to_list()
        continued: list[int] = []
        end = len(texts)
        for at in opens:
            if continued and at <= continued[-1]:
                continue
            following = texts[at : at + CELL_LINES]
            if span := self._span(row, following):
                whole = "\n".join(following[:span])
                texts[at] = quoted.sub(lambda match: match[0].replace(self.separator, _HIDDEN), whole)
                continued += range(at + 1, at + span)
            elif not last and len(following) < CELL_LINES:
                end = at
                break
        mended = lines.with_columns(text=pl.Series(texts)).head(end)
        return mended.filter(~pl.int_range(end).is_in(continued)), lines.slice(end) if end < len(texts) else None

    def _hide_in_tidy_rows(self, lines: pl.Series, places: pl.Series) -> pl.Series:
        """A short cut for the rows in which every other stretch between two quotes is quoted text."""
        separator = re.escape(self.separator)
        cell = f'(?: *"(?:[^"]|"")*" *|[^"{separator}]*)'
        tidy = places.filter(lines.gather(places).str.contains(f"^{cell}(?:{separator}{cell})*$"))
        if tidy.is_empty():
            return lines
        parts = lines.gather(tidy).str.join("\n").item().split('"')
        parts[1::2] = '"'.join(parts[1::2]).replace(self.separator, _HIDDEN).split('"')
        return lines.clone().scatter(tidy, '"'.join(parts).split("\n"))

    def _span(self, row: re.Pattern[str], lines: list[str]) -> int:
        """How many of the lines make up the first row; 0 if its quote is a stray one, and so part of the text."""
        for span, line in enumerate(lines, 1):
            if '"' in line and row.fullmatch("\n".join(lines[:span])):
                # Two rows that are each complete, one opening a quote and one ending in an inch mark, stay two.
                apart = 1 < self.width == 1 + line.count(self.separator) == 1 + lines[0].count(self.separator)
                return 0 if span > 1 and apart else span
        return 0
