import gzip
import io
import os
import threading
import zipfile
from datetime import UTC, datetime

import polars as pl
import pytest
import xlsxwriter
from xopen import xopen

from models import limits
from models.errors import UserError
from streams.logs.files import log_files
from tests.streams.logs.conftest import epoch, read_file

TEXT = "query,volume\ncrème,2\nwok,3\n"


@pytest.mark.parametrize("codec", ["gz", "zst", "bz2", "xz"])
def test_compressed_files_are_read_whatever_their_name_and_also_when_joined(read, tmp_path, codec):
    with xopen(tmp_path / f"a.{codec}", "wb", threads=0) as file:
        file.write(TEXT.encode())
    packed = (tmp_path / f"a.{codec}").read_bytes()
    assert read(packed * 2).counts == (10, 0, 0)
    with pytest.raises(UserError, match="damaged or cut short"):
        read(packed[:-9])


def test_a_decompression_bomb_is_refused(read, monkeypatch):
    monkeypatch.setattr("streams.logs.files.EXPANDED_BYTES", 1 << 20)
    monkeypatch.setattr("streams.logs.files.EXPANSION", 10)
    with pytest.raises(UserError, match="expands over"):
        read(gzip.compress(b"a" * (8 << 20)))


def test_a_line_past_the_limit_is_refused_alone(read):
    reading = read(b"wok\n" + b"a" * (7 * limits.LINE_BYTES) + b"\npan\n")
    assert (reading.rows("row", "query"), reading.causes) == ([(0, "wok"), (2, "pan")], [(2, "too-large")])


def test_another_encoding_is_named_never_guessed(read):
    text = ("Währung," + TEXT.replace("\n", "\nEUR,", 2)).encode("cp1252")
    unnamed = read(text)
    assert (unnamed.rows("query"), unnamed.causes) == (["wok"], [(2, "not-utf8")])
    assert "--encoding" in unnamed.refused[0].detail
    assert read(text, encoding="cp1252").rows("query") == ["crème", "wok"]
    with pytest.raises(UserError, match="no encoding called"):
        read(text, encoding="klingon")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"gone\.csv: No such file"):
        read_file(tmp_path / "gone.csv")


def test_a_folder_gives_its_logs_by_name_and_nothing_else(tmp_path):
    for name in ("b.csv", "a/z.log.1", "README.txt", ".DS_Store", "_SUCCESS", "queryid_tokensid.txt", ".git/x"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(TEXT)
    with log_files([tmp_path]) as files:
        assert [file.path for file in files] == [tmp_path / "a/z.log.1", tmp_path / "b.csv"]


def test_a_pipe_can_be_read_more_than_once(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    writer = threading.Thread(target=(tmp_path / "pipe").write_bytes, args=[TEXT.encode()])
    writer.start()
    with log_files([tmp_path / "pipe"]) as (file,):
        assert read_file(file.path).counts == read_file(file.path).counts == (5, 0, 0)
    writer.join()


def test_parquet_keeps_its_types(tmp_path, small_blocks):
    moment = datetime(2026, 5, 1, 10, tzinfo=UTC)
    table = {"Query": ['a, "b"\nc', "nan", None], "ad": [12.0, None, None], "ts": [moment] * 3}
    pl.DataFrame(table | {"shown": [[12, 4], None, None], "more": [{"x": 1}] * 3}).write_parquet(tmp_path / "[a].pq")
    reading = read_file(tmp_path / "[a].pq")
    assert reading.rows("query", "ad", "shown") == [
        ('a, "b" c', None, ["12", "4"]),
        ('a, "b" c', "12", None),
        ("nan", None, None),
    ]
    assert (set(reading.rows("ts")), reading.causes) == ({moment.timestamp()}, [(4, "missing-field")])


def test_xlsx_is_read_from_the_sheet_that_holds_queries(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx", {"remove_timezone": True, "default_date_format": "m/d/yy"}) as book:
        book.add_worksheet().write("A1", "About this export")
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["Searches in May"])
        sheet.write_row("B4", ["Search term", "Ad ID", "Date", "Impressions", "Clicks"])
        sheet.write_row("B5", [2025, 12, datetime(2026, 5, 1, 10, tzinfo=UTC), 1204, 2])
        sheet.write_row("B6", ["wok", "0012", "2026-05-01", "some", 1])
    reading = read_file(tmp_path / "a.xlsx")
    assert reading.rows("query", "ad", "count") == [("2025", None, 1204), ("2025", "12", 2)]
    assert (reading.rows("ts")[0], reading.causes) == (epoch("2026-05-01 10:00"), [(6, "bad-count")])


def test_a_workbook_with_two_sheets_of_queries_is_not_half_read(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for month in ("May", "June"):
            book.add_worksheet(month).write_column("A1", ["Query", "wok"])
    with pytest.raises(UserError, match="'May' and 'June' both hold queries"):
        read_file(tmp_path / "a.xlsx")


def test_other_containers_are_named(read):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w") as file:
        file.writestr("Queries.csv", TEXT)
    for content, message in [
        (archive.getvalue(), "Unzip it"),
        (b"PK\x03\x04 cut", "not a readable xlsx"),
        (b"PAR1\x15\x00 cut", "not a readable Parquet"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or encrypted Excel"),
    ]:
        with pytest.raises(UserError, match=message):
            read(content)


def test_a_log_in_a_folder_may_be_about_licenses(tmp_path):
    for name in ("LICENSE.txt", "drivers-license.csv"):
        (tmp_path / name).write_text("text")
    with log_files([tmp_path]) as files:
        assert [file.path.name for file in files] == ["drivers-license.csv"]
