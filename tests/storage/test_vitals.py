from storage.vitals import samples, workers
from storage.vitals.samples import Sample


def test_the_history_is_thinned_to_a_sample_a_minute_and_ends_after_a_day(db):
    now = 6_000_000
    with db.write() as conn:
        for ago in (90_000, 3_600, 3_598, 3_540, 4, 2):
            samples.add(conn, Sample(now - ago))
        samples.thin(conn, now)
        assert [now - each.time for each in samples.since(conn, 0)] == [3_600, 3_540, 4, 2]
        assert [now - each.time for each in samples.since(conn, now - 60)] == [3_540, 4, 2]


def test_a_new_worker_takes_the_place_of_its_namesake(db):
    with db.write() as conn:
        workers.beat(conn, "container:1", ["ingest", "ads"], 1)
        workers.enrol(conn, "container:1")
        for memory in (2, 3):
            workers.beat(conn, "container:1", ["ingest"], memory)
        assert [(each.roles, each.memory) for each in workers.recent(conn)] == [(["ingest"], 3)]
