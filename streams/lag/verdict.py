"""From what Kafka and the database say to the state of the whole. Nothing here does I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from msgspec.structs import asdict

from storage.offsets import Partition
from storage.outbox import Urgency
from storage.vitals.progress import Progress
from storage.vitals.samples import Mark, Sample
from storage.vitals.workers import Worker
from streams.duties import ADS, KEYWORDS, OF_ROLE
from streams.kafka.topics import Span
from streams.lag.report import STALL_SECONDS, Lag, LearnerLag, PartitionLag, State, WorkerSeen, worst
from streams.lag.trend import Trend
from streams.options import Role, Topic

PUBLISHES = {ADS: (Topic.RANKINGS, Topic.USER_RANKINGS), KEYWORDS: (Topic.KEYWORDS,)}
ANSWER_TOPICS = tuple(topic for topics in PUBLISHES.values() for topic in topics)
LEARNER_PATIENCE = 4
"""A learner's steps are longer than ingest's, so it has this many times as long before it is `stalled`."""

_SILENT_WORKER = 10.0
_SILENT_WITHOUT_LEASE = 4.0  # a frozen worker has been silent for longer when its first lease runs out
_SILENT_INPUT = 600.0
_INGEST = "ingest"


@dataclass(frozen=True)
class Observation:
    time: float
    spans: Mapping[Partition, Span]
    progress: Progress
    missing: Sequence[str] = ()
    """The input topics that do not exist."""
    history: Sequence[Sample] = ()
    arrivals: Mapping[Partition, float] = field(default_factory=dict)
    """The timestamp of the first record that is not in the graph."""
    trained: Mapping[str, float | None] = field(default_factory=dict)
    """When each learner's model was made."""
    present: Collection[str] = ()
    """The workers whose processes exist on this machine, be they frozen."""

    def offset(self, partition: Partition) -> int:
        span, position = self.spans[partition], self.progress.positions.get(partition)
        return position.folded if position and position.topic_id == span.topic_id else span.start

    @cached_property
    def marks(self) -> dict[str, Mark]:
        """Of each partition, of all together, and of each learner and its answers."""
        marks = {
            _name(at): Mark(self.offset(at), max(span.end - self.offset(at), 0)) for at, span in self.spans.items()
        }
        marks[_INGEST] = Mark(sum(mark.done for mark in marks.values()), sum(mark.waiting for mark in marks.values()))
        progress = self.progress
        for name, topics in PUBLISHES.items():
            behind = progress.backlogs[name].events if name in progress.backlogs else progress.journalled
            marks[name] = Mark(progress.journalled - behind, behind)
            sent = sum(progress.sent[topic].answers for topic in topics if topic in progress.sent)
            marks[_answers(name)] = Mark(sent, self.due(name, Urgency.LIVE, Urgency.HISTORY)[0])
        return marks

    def due(self, learner: str, *urgencies: Urgency) -> tuple[int, float | None]:
        """How many of a learner's answers are this urgent, and since when."""
        by_topic = (self.progress.due.get(topic, {}) for topic in PUBLISHES[learner])
        found = [waiting[urgency] for waiting in by_topic for urgency in urgencies if urgency in waiting]
        return sum(each.keys for each in found), min((each.since for each in found), default=None)

    def trend(self, stage: str, since: float | None) -> Trend:
        past = [
            (each.time, each.marks[stage]) for each in self.history if stage in each.marks and each.time < self.time
        ]
        return Trend([*past, (self.time, self.marks[stage])], since)


def judge(seen: Observation, stall_seconds: float = STALL_SECONDS) -> Lag:
    return _Verdict(seen, stall_seconds).lag()


class _Verdict:
    def __init__(self, seen: Observation, stall_seconds: float) -> None:
        self._seen, self._progress, self._stall_seconds = seen, seen.progress, stall_seconds
        self._workers = _not_replaced(seen.progress.heartbeats)
        self._faults: list[tuple[State, str]] = []

    def lag(self) -> Lag:
        self._check_topics()
        ingest = self._presence(Role.INGEST)
        partitions = [self._partition(at, ingest) for at in sorted(self._seen.spans)]
        if behind := [each for each in partitions if each.state is not State.OK and ingest is State.OK]:
            state, seconds = worst(each.state for each in behind), max(each.seconds for each in behind)
            self._fault(
                state, f"ingest is {state} on {len(behind)} of {len(partitions)} partitions, {seconds:g} s behind"
            )
        learners = [self._learner(name) for name in PUBLISHES]
        whole = self._seen.trend(_INGEST, None).stage(self._stall_seconds, 0)
        whole.state = worst(state for state, _ in self._faults)
        whole.seconds = max((each.seconds for each in partitions), default=0.0)
        lost = sum(each.lost for each in partitions)
        return Lag(
            **asdict(whole),
            reasons=[reason for _, reason in self._faults],
            warnings=list(self._warnings(lost)),
            lost=lost,
            partitions=partitions,
            learners=learners,
            workers=[
                WorkerSeen(each.name, list(each.roles), _is_alive(each), round(each.silent, 1), each.memory)
                for each in self._workers
            ],
        )

    def _fault(self, state: State, reason: str) -> State:
        if state is not State.OK and (state, reason) not in self._faults:
            self._faults.append((state, reason))
        return state

    def _check_topics(self) -> None:
        for name in self._seen.missing if self._progress.positions else ():
            self._fault(State.STALLED, f"Kafka does not have the topic {name}")
        for at, span in sorted(self._seen.spans.items()):
            if (position := self._progress.positions.get(at)) and position.topic_id != span.topic_id:
                self._fault(State.STOPPED, f"the topic {at[0]} was deleted and made again; see `adtide rebind`")

    def _presence(self, role: Role) -> State:
        """Whether the role is being run, never mind how well."""
        workers = [each for each in self._workers if role in each.roles]
        if not workers and role is not Role.INGEST:
            return State.OFF
        if not workers:
            return self._fault(State.STOPPED, "no worker runs ingest")
        if vacant := [duty for duty in OF_ROLE[role] if duty not in self._progress.holders]:
            for each in workers:
                if each.name in self._seen.present and each.silent > _SILENT_WITHOUT_LEASE:
                    return self._fault(State.STALLED, f"the worker {each.name} exists, but has no heartbeat")
            return self._fault(State.STOPPED, f"no worker holds the lease on {' or '.join(vacant)}")
        if not any(map(_is_alive, workers)):
            return self._fault(State.STALLED, f"the worker {workers[-1].name} holds leases, but has no heartbeat")
        return State.OK

    def _running_for(self, role: Role) -> float:
        return min((each.age for each in self._workers if role in each.roles), default=0.0)

    def _partition(self, at: Partition, ingest: State) -> PartitionLag:
        span, position = self._seen.spans[at], self._progress.positions.get(at)
        trend = self._seen.trend(_name(at), self._seen.arrivals.get(at))
        stage = trend.stage(self._stall_seconds, self._running_for(Role.INGEST))
        stage.state = worst([stage.state, ingest, State.OK if position else State.LAGGING])  # not yet assigned
        lost = position.lost if position else 0
        if position and position.topic_id == span.topic_id:
            lost += max(span.start - position.ingested, 0)
        offset = self._seen.offset(at)
        return PartitionLag(**asdict(stage), topic=at[0], partition=at[1], end=span.end, offset=offset, lost=lost)

    def _learner(self, name: str) -> LearnerLag:
        seen, role, backlog = self._seen, Role(name), self._progress.backlogs.get(name)
        limits = LEARNER_PATIENCE * self._stall_seconds, self._running_for(role)
        stage = seen.trend(name, backlog.since if backlog else None).stage(*limits)
        answers = seen.trend(_answers(name), seen.due(name, Urgency.LIVE, Urgency.HISTORY)[1]).stage(*limits)
        if answers.state is State.STALLED and seen.trend(name, None).quiet_seconds < limits[0]:
            answers.state = State.LAGGING  # while history still comes in, its answers are held back on purpose
        if (presence := self._presence(role)) is State.OK:
            self._fault(stage.state, f"the {name} learner is {stage.state}, {stage.seconds:g} s behind the graph")
            self._fault(answers.state, f"publishing of {name} is {answers.state}, {answers.seconds:g} s behind")
        stage.state = worst([stage.state, answers.state]) if presence is State.OK else presence
        return LearnerLag(
            **asdict(stage),
            name=name,
            holder=self._progress.holders.get(name),
            answers_waiting=answers.lag,
            answers_seconds=answers.seconds,
            refreshes_waiting=seen.due(name, Urgency.REFRESH)[0],
            model_age_seconds=(trained := seen.trained.get(name)) and round(seen.time - trained, 1),
        )

    def _warnings(self, lost: int) -> Iterator[str]:
        if lost:
            yield f"Kafka deleted {lost:,} records before they were read"
        totals = self._progress.totals
        for kind, last in (("search", totals.last_search), ("click", totals.last_click)):
            if last and (silent := self._seen.time - last) > _SILENT_INPUT:
                yield f"no live {kind} has been counted for {silent / 60:,.0f} minutes"
        if totals.last_search and not totals.last_click and totals.uptime > _SILENT_INPUT:
            yield "live searches are counted, but no live click ever was"


def _not_replaced(workers: Sequence[Worker]) -> list[Worker]:
    """A dead worker's roles are missed until another starts in its place: one that takes at least one of them."""

    def replaces(new: Worker, old: Worker) -> bool:
        return new.age < old.silent and bool(set(new.roles) & set(old.roles) - {Role.HTTP})

    return [old for old in workers if not any(replaces(new, old) for new in workers if new is not old)]


def _is_alive(worker: Worker) -> bool:
    return worker.silent < _SILENT_WORKER


def _name(partition: Partition) -> str:
    return "{}[{}]".format(*partition)


def _answers(learner: str) -> str:
    return f"{learner} answers"
