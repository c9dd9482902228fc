import gzip

import pytest

from models.errors import UserError
from storage.database import Database
from streams.logs.files import LogFile
from streams.logs.identity import Standing, identify


@pytest.fixture
def database(db_url):
    database = Database.open(db_url, create=True)
    yield database
    database.close()


@pytest.fixture
def source(database, tmp_path):
    def of(content, name="log", on=database, **options):
        (tmp_path / name).write_bytes(content)
        return identify(on, LogFile(tmp_path / name, name), **options)

    return of


def test_a_file_is_known_when_renamed_compressed_or_grown_and_so_is_each_length_of_it(source):
    first = source(b"wok\npa")
    assert first.standing is Standing.NEW
    assert source(gzip.compress(b"wok\npa"), "other.gz") == (first.id, Standing.KNOWN, "log")
    assert source(b"wok\npan\n") == source(b"wok\npan\npot\n") == (first.id, Standing.GROWN, "log")
    assert source(b"wok\npan\n") == (first.id, Standing.KNOWN, "log")


def test_files_that_only_start_alike_are_different_sources(source):
    assert len({source(text).id for text in (b"", b"wok\npan\n", b"wok\npot\n", b"wok\n")}) == 4


def test_a_file_that_grew_in_two_ways_is_refused_since_its_rows_would_be_lost(source):
    source(b"wok\n")
    source(b"wok\npan\n", "grown")
    with pytest.raises(UserError, match=r"differently from grown.*--again"):
        source(b"wok\npot\n")


def test_again_makes_a_new_source_which_a_plain_run_resumes(source):
    first, again = source(b"wok\n"), source(b"wok\n", again=True)
    assert first.id != again.id == source(b"wok\n").id


def test_machines_that_share_no_database_agree_on_a_file(source, tmp_path):
    elsewhere = Database.open(f"sqlite:///{tmp_path / 'elsewhere.db'}", create=True)
    assert source(b"wok\n").id == source(b"wok\n", on=elsewhere).id
    elsewhere.close()
