import numpy as np
import pytest

from storage import schema, snapshots
from storage.leases import LeaseLostError
from tests.streams.folding import take_lease


@pytest.fixture(autouse=True)
def _small_chunks(monkeypatch):
    monkeypatch.setattr(snapshots, "_CHUNK_BYTES", 100)


def save(db, value, lease=None, **options):
    return snapshots.save(db, lease, "model", {"w": np.full((8, 8), value).T}, {"value": value}, **options)


def test_the_newest_or_a_named_version_comes_back_whole(db):
    assert snapshots.load(db, "model", dict) is None
    assert [save(db, 10), save(db, 20)] == [1, 2]
    for version, value in ((None, 20), (1, 10)):
        found = snapshots.load(db, "model", dict, version)
        assert found.meta == {"value": value}
        assert np.array_equal(found.arrays["w"], np.full((8, 8), value))


def test_a_corrupt_version_gives_way_to_the_one_before(db):
    save(db, 10)
    save(db, 20)
    with db.write() as conn:
        conn.execute(schema.snapshot_chunks.update().filter_by(version=2, number=3).values(data=b"x" * 100))
    assert snapshots.load(db, "model", dict).version == 1


def test_an_interrupted_save_is_never_seen_and_is_cleared_away(db):
    with pytest.raises(ZeroDivisionError):
        save(db, 10, also=lambda conn, version: 1 / 0)
    assert snapshots.load(db, "model", dict) is None
    version = save(db, 20)
    with db.read() as conn:
        assert {row.version for row in conn.execute(schema.snapshot_chunks.select())} == {version}


def test_an_earlier_holder_of_the_lease_stores_nothing(db):
    old = take_lease(db, "trainer")
    take_lease(db, "trainer")
    with pytest.raises(LeaseLostError):
        save(db, 10, old)
    assert snapshots.load(db, "model", dict) is None


def test_pruning_keeps_the_newest_and_rewriting_reaches_them_all(db):
    for value in range(4):
        save(db, value)
    with db.write() as conn:
        snapshots.prune(conn, "model", keep=3)
        snapshots.rewrite(conn, "model", lambda arrays: {"w": arrays["w"][:1] + 100})
        versions = [listed.version for listed in snapshots.listed(conn, "model", dict)]
    assert versions == [4, 3, 2]
    assert [snapshots.load(db, "model", dict, version).arrays["w"].max() for version in versions] == [103, 102, 101]
