import gzip
import json
import subprocess
from contextlib import closing
from pathlib import Path

import polars as pl
import pytest

from models.ads.options import AdsOptions
from models.keywords.options import KeywordOptions
from models.keywords.topics import Topics
from storage import catalogue, dead_letters, forgotten, journal, migrations, snapshots
from storage.database import Database
from streams.ads.learner import AdsLearner
from streams.keywords.learner import KeywordsLearner
from tests.rig.postgres import postgres_programs
from tests.stored.contents import FOLDER, FORGOTTEN, IN_WINDOW, answers
from tests.streams.folding import feed, new_fold, take_lease, views

FORMATS = sorted(path.parent.name for path in FOLDER.glob("*/sqlite.json"))


@pytest.fixture(params=FORMATS)
def stored(request, db_url):
    """The database, opened by this version, and what it held when it was stored."""
    folder, (kind, _, file) = FOLDER / request.param, db_url.partition(":///")
    if kind == "sqlite":
        Path(file).write_bytes(gzip.decompress((folder / "sqlite.db.gz").read_bytes()))
    else:
        kind = "postgres"
        subprocess.run([postgres_programs() / "pg_restore", f"--dbname={db_url}", folder / "postgres.dump"], check=True)
    with closing(Database.open(db_url)) as db:
        yield db, json.loads((folder / f"{kind}.json").read_text())


def test_the_present_format_is_stored():
    assert migrations.HEAD in FORMATS, "run `python -m tests.stored`"


def test_a_stored_database_opens_whole_and_learning_goes_on_from_it(stored):
    db, held = stored
    assert views(db) == {view: {tuple(row[:-1]): row[-1] for row in rows} for view, rows in held["views"].items()}
    assert answers(db, **held["asked"]) == held["answers"]
    assert held["answers"]["model"]
    assert held["answers"]["keywords"]
    assert Topics.from_arrays(snapshots.load(db, "keywords", int).arrays).model.tokens
    with db.read() as conn:
        assert [(ad.ad, ad.status, ad.keywords) for ad in catalogue.changes(conn)] == [("retired", "paused", ["tent"])]
        assert catalogue.seeds(conn) == {"tent"}
        assert [letter.value for letter in dead_letters.unpublished(conn).values()] == [b"{"]
        assert forgotten.among(conn, pl.Series([FORGOTTEN])).to_list() == [FORGOTTEN]
        assert journal.read(conn, 0).events.height

    feed(db, new_fold(db), [IN_WINDOW, {"query": "late", "id": "late"}])
    found = views(db)
    assert found["query_volumes"]["in the window",] == found["query_volumes"]["in the inbox",] == 1
    assert found["query_clicks"]["late", "waiting"] == 1
    AdsLearner(db, take_lease(db, "ads"), AdsOptions()).step()
    KeywordsLearner(db, take_lease(db, "keywords"), KeywordOptions(topics=4)).settle()
    with db.read() as conn:
        assert [backlog.events for backlog in journal.backlogs(conn).values()] == [0, 0]
