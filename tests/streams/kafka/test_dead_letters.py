import sqlalchemy as sa

from storage import dead_letters, schema
from storage.dead_letters import DeadLetter
from streams.kafka import dead_letters as sending
from streams.kafka.cluster import Cluster
from streams.kafka.topics import ensure_topics
from streams.options import StreamOptions, Topic


def test_letters_past_the_bound_go_although_no_more_come(db, broker, prefix, monkeypatch):
    monkeypatch.setattr(sending, "_PRUNE_AFTER", 0)
    cluster, options = Cluster(broker, prefix), StreamOptions(dead_letters=2)
    ensure_topics(cluster, options, [Topic.DEAD_LETTERS])
    with db.write() as conn:
        dead_letters.add(conn, [DeadLetter("queries", 0, at, 1, None, b"{", "broken-json", "cut") for at in range(5)])
    office = sending.DeadLetterOffice(db, cluster, options)
    assert [office.send(), office.send()] == [True, False]
    with db.read() as conn:
        assert conn.scalars(sa.select(schema.dead_letters.c.offset).order_by("id")).all() == [3, 4]
