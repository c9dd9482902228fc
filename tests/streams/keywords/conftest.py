import pytest

from storage.database import Database
from tests.streams.keywords.shop import Shop


@pytest.fixture
def shop(sqlite_url):
    db = Database.open(sqlite_url, create=True)
    yield Shop(db)
    db.close()
