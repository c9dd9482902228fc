import pytest

from storage.database import Database
from tests.streams.ads.site import Site


@pytest.fixture
def sqlite_db(sqlite_url):
    db = Database.open(sqlite_url, create=True)
    yield db
    db.close()


@pytest.fixture
def site(sqlite_db):
    return Site(sqlite_db)
