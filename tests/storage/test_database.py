import importlib
import pkgutil
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import storage
from models.errors import UserError
from storage import leases, migrations, schema, state
from storage.database import Database
from tests.streams.folding import take_lease


def test_the_migrations_make_exactly_the_tables_that_the_code_declares(db):
    for module in pkgutil.walk_packages(storage.__path__, "storage."):
        if "migrations" not in module.name:
            importlib.import_module(module.name)
    with db.read() as conn:
        context = MigrationContext.configure(conn, opts={"version_table": migrations.VERSION_TABLE})
        assert compare_metadata(context, schema.metadata) == []


def test_a_database_from_a_newer_release_is_refused_untouched(db, db_url):
    version = sa.text(f"SELECT version_num FROM {migrations.VERSION_TABLE}")
    with db.write() as conn:
        conn.execute(sa.text(f"UPDATE {migrations.VERSION_TABLE} SET version_num = '9999'"))
    with pytest.raises(UserError, match="newer adtide"):
        Database.open(db_url, create=True)
    with db.read() as conn:
        assert conn.scalar(version) == "9999"


def test_reading_does_not_create_a_database(db_url, tmp_path):
    with pytest.raises(UserError, match="no adtide database"):
        Database.open(db_url)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "url", ["adtide.db", "mysql://ann:hunter2@localhost/x", "sqlite://", "postgresql://a:hunter2@h:x/d"]
)
def test_a_url_that_cannot_be_used_gets_a_hint_and_keeps_its_secret(url):
    with pytest.raises(UserError, match="sqlite:///FILE") as raised:
        Database.open(url, create=True)
    assert "hunter2" not in str(raised.value)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "notes").write_text("not a database\n" * 100)
    with pytest.raises(UserError, match=r"notes.*not a database"):
        Database.open(f"sqlite:///{tmp_path}/notes", create=True)
    assert (tmp_path / "notes").read_text() == "not a database\n" * 100


@pytest.mark.parametrize("db_url", ["sqlite"], indirect=True)
def test_the_database_files_are_private(db, tmp_path):
    assert {stat.S_IMODE(file.stat().st_mode) for file in tmp_path.iterdir()} == {0o600}


def test_a_failed_transaction_leaves_nothing(db):
    def fail():
        with db.write() as conn:
            state.put(conn, "n", 1)
            raise KeyError

    with pytest.raises(KeyError):
        fail()
    with db.read() as conn:
        assert state.get(conn, "n", int) == 0


def test_a_reader_sees_one_moment(db):
    with db.read() as reader:
        assert state.get(reader, "n", int) == 0
        with db.write() as writer:
            state.put(writer, "n", 1)
        assert state.get(reader, "n", int) == 0


def test_of_many_who_want_a_lease_one_gets_it(db):
    def acquire(holder):
        with db.write() as conn:
            return leases.acquire(conn, "fold", str(holder))

    with ThreadPoolExecutor(6) as pool:
        [lease] = filter(None, pool.map(acquire, range(6)))
    with db.write() as conn:
        leases.release(conn, lease)
    assert acquire("next").epoch > lease.epoch


def test_a_lease_that_was_taken_over_can_neither_write_nor_be_given_back(db):
    old, new = take_lease(db, "ads"), take_lease(db, "ads")
    with pytest.raises(leases.LeaseLostError), db.write(old):
        pass
    with db.write(new) as conn:
        leases.release(conn, old)
        assert "ads" in leases.holders(conn)
