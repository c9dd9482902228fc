import threading
from types import SimpleNamespace

from storage import leases, schema
from streams.worker import post


def test_a_long_step_is_abandoned_once_the_lease_has_passed_on(db, db_url, monkeypatch):
    ended = threading.Event()
    monkeypatch.setattr(post, "os", SimpleNamespace(_exit=lambda _: ended.set()))
    monkeypatch.setattr(post, "gc", SimpleNamespace(collect=list, freeze=list))
    monkeypatch.setattr(post, "_FINISHING", 0)
    monkeypatch.setattr(leases, "RENEW_EVERY", 0.05)

    def long_step():
        with db.write() as conn:
            conn.execute(schema.leases.update().values(epoch=schema.leases.c.epoch + 1))
        return ended.wait(60)

    duties = SimpleNamespace(duty=lambda *_: SimpleNamespace(step=long_step))
    post.Post("trainer", db_url, None, duties).tick()
    assert ended.is_set()
