"""Fixtures for every test. Services start when first asked for, and end with the session."""

import os
import secrets

import pytest

from streams.broker.server import LocalBroker
from tests.rig import waiting
from tests.rig.cli import Cli
from tests.rig.programs import missing


@pytest.fixture(autouse=True)
def _without_the_developers_settings(monkeypatch):
    for name in list(os.environ):
        if name.startswith("ADTIDE_"):
            monkeypatch.delenv(name)


@pytest.fixture
def wait_until():
    return waiting.wait_until


@pytest.fixture(scope="session")
def broker(tmp_path_factory):
    """The address of a real Kafka that tests share. To save its start, set TEST_BROKER."""
    if address := os.environ.get("TEST_BROKER"):
        yield address
        return
    with LocalBroker(tmp_path_factory.mktemp("broker")) as local:
        yield local.address
        local.kill()


@pytest.fixture
def own_broker(tmp_path):
    """A running `LocalBroker` that this test alone may stop, kill and start."""
    with LocalBroker(tmp_path / "own-broker") as local:
        yield local
        local.kill()


@pytest.fixture
def prefix():
    """A topic prefix, dot included, that no other test has."""
    return f"test-{secrets.token_hex(4)}."


@pytest.fixture(scope="session")
def postgres():
    """The `Postgres` server that tests share. A test that has `postgres_url` may stop it."""
    from tests.rig.postgres import Postgres, postgres_programs

    if postgres_programs() is None:
        missing("PostgreSQL")
    with Postgres() as server:
        yield server


@pytest.fixture
def postgres_url(postgres):
    url = postgres.create_database()
    yield url
    postgres.start()
    postgres.drop_database(url)


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path / 'test.db'}"


@pytest.fixture(params=["sqlite", "postgres"])
def db_url(request):
    """An empty database of each kind."""
    return request.getfixturevalue(f"{request.param}_url")


@pytest.fixture
def db(db_url):
    from storage.database import Database

    database = Database.open(db_url, create=True)
    yield database
    database.close()


@pytest.fixture
def cli(tmp_path):
    """The command line, with a home of its own and no broker. A failure shows its workers' logs."""
    with Cli(tmp_path) as runner:
        yield runner
    for worker in runner.workers:
        print(f"--- adtide {' '.join(worker.process.args[3:])}\n{worker.output()[-20_000:]}")


@pytest.fixture
def live(cli, broker, prefix):
    """The command line, pointed at the shared broker and this test's topics."""
    cli.settings |= {"broker": broker, "prefix": prefix}
    return cli
