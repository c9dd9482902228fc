"""Parquet files and xlsx workbooks, written out as CSV so that one set of rules reads every table."""

import csv
import io
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice

import polars as pl
import polars.selectors as cs

from models.errors import UserError
from streams.logs import columns
from streams.logs.files import Content, check_expansion

_CHARACTERS_A_ROW = 64


def as_csv(start: bytes, content: Content, size: int) -> Iterator[tuple[str, float]] | None:
    """Pieces of about `size` characters, each with the share of the file behind it; None for a text file."""
    rows = max(1, size // _CHARACTERS_A_ROW)
    if start.startswith(b"PAR1") and not start.decode("latin-1").isprintable():
        return _parquet(content, rows)
    if start.startswith(b"PK\x03\x04"):
        return _workbook(content, rows)
    if start.startswith(b"\xd0\xcf\x11\xe0"):
        raise UserError("it is an old or encrypted Excel file. Save it as .xlsx or CSV.")
    return None


def _parquet(content: Content, rows: int) -> Iterator[tuple[str, float]]:
    whole = content.readall() if content.compressed else content.path
    try:
        table = pl.scan_parquet(whole, glob=False)
        total = table.select(pl.len()).collect().item()
        flat = table.select(_as_text(name, dtype).alias(name) for name, dtype in table.collect_schema().items())
        for first in range(0, total, rows):
            piece = flat.slice(first, rows).collect().with_columns(cs.string().str.replace_all(r"[\r\n]", " "))
            yield piece.write_csv(include_header=not first), (first + len(piece)) / total
    except pl.exceptions.PolarsError as error:
        raise UserError(f"it is not a readable Parquet file ({str(error).splitlines()[0]}).") from None


def _as_text(name: str, dtype: pl.DataType) -> pl.Expr:
    column = cs.by_name(name).as_expr()
    if isinstance(dtype, pl.Datetime):
        return column.dt.epoch("us") / 1e6
    if isinstance(dtype, pl.List) and not dtype.inner.is_nested():
        return column.cast(pl.List(pl.String)).list.join("|")
    return (
        pl.lit(None, pl.String) if dtype.is_nested() or dtype == pl.Duration else column.cast(pl.String, strict=False)
    )


def _workbook(content: Content, rows: int) -> Iterator[tuple[str, float]]:
    """The visible sheet that has a column of queries, or else the first that is not empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    whole = content.readall()
    try:
        with zipfile.ZipFile(io.BytesIO(whole)) as archive:
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise UserError("it is a zip archive. Unzip it, and name the log inside.")
            check_expansion(0, sum(member.file_size for member in archive.infolist()))
        book = CalamineWorkbook.from_filelike(io.BytesIO(whole))
        names = (sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible)
        sheets = (book.get_sheet_by_name(name, load_merged_cells=False) for name in names)
        filled = [sheet for sheet in sheets if sheet.height]
    except (zipfile.BadZipFile, CalamineError) as error:
        raise UserError(f"it is not a readable xlsx file ({error}).") from None
    logs = [sheet for sheet in filled if _names_a_query(sheet.iter_rows())] or filled[:1]
    if len(logs) > 1:
        raise UserError(f"its sheets {logs[0].name!r} and {logs[1].name!r} both hold queries. Save each as a file.")
    if not logs:
        return
    [sheet] = logs
    cells, done = sheet.iter_rows(), 0
    while piece := list(islice(cells, rows)):
        text = io.StringIO()
        csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_ALL).writerows(map(_cell, row) for row in piece)
        done += len(piece)
        yield text.getvalue(), done / (sheet.total_height + 1)


def _names_a_query(rows: Iterator[Sequence[object]]) -> bool:
    return any(
        "query" in columns.roles([_cell(value) for value in row], {}) for row in islice(rows, columns.HEADER_LINES)
    )


def _cell(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return " ".join(str(value).splitlines())
