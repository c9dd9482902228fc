from dataclasses import replace

from storage.graph import Totals
from storage.journal import Backlog
from storage.offsets import Position
from storage.outbox import Sent, Urgency, Waiting
from storage.vitals.progress import Progress
from storage.vitals.samples import Sample
from storage.vitals.workers import Worker
from streams.kafka.topics import Span
from streams.lag.verdict import Observation, judge

NOW, AT = 10_000.0, ("queries", 0)
HEALTHY = Progress(
    positions={AT: Position("id", 50, 50, 0)},
    journalled=50,
    backlogs=dict.fromkeys(("ads", "keywords"), Backlog(0, None)),
    sent={"rankings": Sent(7)},
    holders=dict.fromkeys(("fold", "ads", "trainer", "keywords"), "host:2"),
    heartbeats=[Worker("host:1", ["ingest", "ads", "keywords"], 500, 1, 0)],
)


def verdict(span=Span("id", 0, 50), present=(), **changes):  # noqa: B008
    """Of a deployment that has looked like this for two minutes."""
    seen = Observation(NOW, {AT: span} if span else {}, replace(HEALTHY, **changes), [] if span else [AT[0]])
    return judge(replace(seen, present=present, history=[Sample(NOW - ago, seen.marks) for ago in range(120, 0, -2)]))


def states(lag):
    return lag.state, *(each.state for each in lag.learners)


def test_records_in_the_inbox_are_still_lag():
    assert verdict(Span("id", 0, 60), positions={AT: Position("id", 58, 50, 0)}).lag == 10


def test_a_role_that_no_worker_has_taken_is_not_missed():
    alone = [Worker("host:1", ["ingest"], 500, 1, 0)]
    assert states(verdict(heartbeats=alone, holders={"fold": "host:2"}, backlogs={})) == ("ok", "off", "off")


def test_a_dead_workers_role_is_missed_although_the_others_restart():
    workers = [Worker("b:1", ["ads", "http"], 500, 100, 0), Worker("a:9", ["ingest", "http"], 50, 1, 0)]
    assert states(verdict(heartbeats=workers, holders={"fold": "a:10"})) == ("stopped", "stopped", "off")


def test_a_worker_whose_leases_have_run_out_is_stalled_while_its_process_exists():
    frozen = {"heartbeats": [Worker("host:1", ["ingest"], 500, 100, 0)], "holders": {}}
    assert (verdict(present=["host:1"], **frozen).state, verdict(**frozen).state) == ("stalled", "stopped")


def test_a_worker_that_comes_back_with_fewer_roles_replaces_the_old_one():
    workers = [Worker("a:1", ["ingest", "ads"], 500, 100, 0), Worker("a:9", ["ingest"], 50, 1, 0)]
    assert states(verdict(heartbeats=workers, holders={"fold": "a:10"})) == ("ok", "off", "off")


def test_answers_that_do_not_go_out_are_a_stall_but_refreshes_are_not():
    def waiting(urgency):
        return verdict(due={"rankings": {urgency: Waiting(3, NOW - 200)}})

    assert states(waiting(Urgency.LIVE)) == ("stalled", "stalled", "ok")
    assert states(waiting(Urgency.REFRESH)) == ("ok", "ok", "ok")


def test_records_deleted_unread_are_reported_before_a_worker_notices():
    found = verdict(Span("id", 57, 60), holders={})
    assert (found.lost, found.warnings) == (7, ["Kafka deleted 7 records before they were read"])


def test_a_topic_that_was_made_again_is_all_lag():
    found = verdict(Span("other", 0, 3))
    assert (found.state, found.lag) == ("stopped", 3)
    assert "deleted and made again" in found.reasons[0]


def test_a_topic_that_is_gone_is_never_ok():
    assert verdict(None).state == "stalled"


def test_the_offsets_of_a_topic_that_is_no_longer_an_input_do_not_matter():
    assert verdict(positions=HEALTHY.positions | {("former", 0): Position("old", 5, 5, 0)}).state == "ok"


def test_silent_clicks_are_a_warning():
    found = verdict(totals=Totals(last_search=NOW, last_click=NOW - 1_200))
    assert (found.state, found.warnings) == ("ok", ["no live click has been counted for 20 minutes"])


def test_clicks_that_never_came_are_a_warning_after_a_while():
    assert verdict(totals=Totals(last_search=NOW, uptime=60)).warnings == []
    assert "no live click ever" in verdict(totals=Totals(last_search=NOW, uptime=1_200)).warnings[0]
