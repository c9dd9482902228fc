from contextlib import closing

from adtide.reading import chunks_of, understood
from storage.database import Database
from streams.logs.options import ReadOptions


def test_an_export_without_rows_is_no_start_that_the_others_grew_from(tmp_path, sqlite_url, capsys):
    (folder := tmp_path / "days").mkdir()
    for day, rows in enumerate(["", "wok,1,x\n", "pan,2,x\n"]):
        (folder / f"{day}.csv").write_text(f"query,volume,note\n{rows}")
    with closing(Database.open(sqlite_url, create=True)) as database, understood([folder], ReadOptions()) as logs:
        chunks = list(chunks_of(logs, database))
    assert len({chunk.source for chunk in chunks}) == 2
    notes = capsys.readouterr().err
    assert "0.csv (query-volume): it is empty" in notes
    assert "grown" not in notes
