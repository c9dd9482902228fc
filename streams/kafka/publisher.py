"""Sending a learner's due answers, in Kafka transactions that fence out an earlier holder of its lease."""

import logging
import time

import msgspec
import polars as pl
from kafka import KafkaProducer
from kafka.errors import KafkaError

from models.answers import Answer, split_user_key
from storage import forgotten, graph, outbox
from storage.database import Connection, Database
from storage.leases import Lease
from storage.outbox import Urgency
from streams.allowance import Allowance
from streams.duty import Learner
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.kafka.producers import abandon
from streams.options import StreamOptions, Topic

log = logging.getLogger(__name__)

_LEAST_TURN = 0.2  # seconds for publishing after each step; a longer step earns as long a turn
_BACKFILL_PAUSE = 3.0
_LONGEST_HOLD = 600.0
_RETRY_SECONDS = 2.0
_REFRESH_SAVED = 2.0  # the seconds of an unused refresh rate that can be made up for
_REFRESHES_AMONG_LIVE, _LIVE_PER_REFRESH = 30, 8  # more would hold up the live answers, and fewer would pile up
_IS_REFRESH = pl.col("urgency") == int(Urgency.REFRESH)


class Publishing:
    """A learner and its publisher, taking turns, as one duty."""

    def __init__(self, learner: Learner, db: Database, lease: Lease, cluster: Cluster, options: StreamOptions) -> None:
        self._learner, self._db, self._lease, self._cluster = learner, db, lease, cluster
        self._refreshes = Allowance(options.refresh_rate, most=options.refresh_rate * _REFRESH_SAVED + 1)
        self._producer: KafkaProducer | None = None
        self._retry_at = self._overrun = 0.0
        self._failed = False

    def step(self) -> bool:
        started = time.monotonic()
        behind = self._learner.step()
        now = time.monotonic()
        # A learner that is behind first gets back the time by which the last turn ran over.
        self._overrun = self._overrun - (now - started) if behind else 0.0
        if now < self._retry_at or self._overrun > 0:
            return behind
        try:
            more = self._publish(behind, until=(until := now + max(_LEAST_TURN, now - started)))
            self._overrun = max(time.monotonic() - until, 0.0)
            return more or behind
        except (KafkaError, BrokerAwayError) as error:
            log.warning("Cannot publish, and will try again: %s", error)
            self.close()
            self._retry_at, self._failed = time.monotonic() + _RETRY_SECONDS, True
            return behind

    def close(self) -> None:
        producer, self._producer = self._producer, None
        if producer is not None:
            abandon(producer)

    def _publish(self, behind: bool, until: float) -> bool:
        """Says whether keys are left that could go now."""
        producer = self._producer or self._connect()  # even with nothing due: this is what fences our predecessor
        while due := self._due(behind):
            # Together, since on SQLite each write waits for its turn; but one failing topic must not hold up the first.
            for some in [{topic: keys} for topic, keys in due.items()] if self._failed else [due]:
                self._send(producer, some)
            self._failed = False
            if all(keys.height < self._learner.keys_at_once for keys in due.values()):
                break
            if time.monotonic() > until:
                return True
        return False

    def _connect(self) -> KafkaProducer:
        self._check_lease()
        self._producer = self._cluster.producer(
            transactional_id=f"{self._cluster.prefix}{self._lease.name}",
            transaction_timeout_ms=30_000,
            request_timeout_ms=10_000,
            delivery_timeout_ms=20_000,
            max_block_ms=10_000,
            retry_backoff_ms=20,
            batch_size=256 << 10,
            linger_ms=50,  # a commit does not wait for it
        )
        self._producer.init_transactions()
        self._check_lease()  # had we been frozen before the line above, we would have fenced out our successor
        return self._producer

    def _check_lease(self) -> None:
        with self._db.write(self._lease):
            pass

    def _due(self, behind: bool) -> dict[Topic, pl.DataFrame]:
        found, allowed = {}, self._refreshes.left()
        with self._db.read() as conn:
            for topic in self._learner.topics:
                if (first := outbox.first_due(conn, topic)) is None:
                    continue
                if first[0] <= (least := self._least_urgency(conn, topic, behind, may_refresh=allowed > 0)):
                    found[topic] = outbox.next_due(conn, topic, least, self._learner.keys_at_once)
        if live := sum(keys.filter(urgency=int(Urgency.LIVE)).height for keys in found.values()):
            allowed = min(allowed, _REFRESHES_AMONG_LIVE + live // _LIVE_PER_REFRESH)
        return {topic: keys.remove(_IS_REFRESH & (_IS_REFRESH.cum_sum() > allowed)) for topic, keys in found.items()}

    def _least_urgency(self, conn: Connection, topic: Topic, behind: bool, *, may_refresh: bool) -> Urgency:
        """Only live answers go out while the learner catches up or history still comes in."""
        now = time.time()
        if behind or now < (graph.totals(conn).last_backfill or 0) + _BACKFILL_PAUSE:
            held_since = outbox.oldest(conn, topic, Urgency.HISTORY) or now
            return Urgency.HISTORY if now > held_since + _LONGEST_HOLD else Urgency.LIVE
        return Urgency.REFRESH if may_refresh else Urgency.HISTORY

    def _answers(self, topic: Topic, keys: list[str]) -> dict[str, Answer | None]:
        """The learner may not have heard yet that a user is forgotten."""
        answers = dict(zip(keys, self._learner.answers(topic, keys), strict=True))
        if topic is not Topic.USER_RANKINGS:
            return answers
        users = [split_user_key(key)[0] for key in keys]
        with self._db.read() as conn:
            gone = set(forgotten.among(conn, pl.Series(users)))
        return answers | {key: None for key, user in zip(keys, users, strict=True) if user in gone}

    def _send(self, producer: KafkaProducer, due: dict[Topic, pl.DataFrame]) -> None:
        answers = {topic: self._answers(topic, keys["key"].to_list()) for topic, keys in due.items()}
        with self._db.write(self._lease) as conn:
            versions = {topic: outbox.take_version(conn, topic) for topic in due}
        producer.begin_transaction()
        deliveries = []
        for topic, version in versions.items():
            name = self._cluster.name(topic)
            for key, answer in answers[topic].items():
                value = answer and msgspec.json.encode(msgspec.structs.replace(answer, version=version))
                deliveries.append(producer.send(name, value, key.encode()))
        producer.commit_transaction()
        for delivery in deliveries:
            delivery.get(0)
        with self._db.write(self._lease) as conn:
            for topic, keys in due.items():
                withdrawn = pl.Series([answer is None for answer in answers[topic].values()])
                outbox.clear(conn, topic, keys.with_columns(withdrawn=withdrawn))
                self._learner.note_sent(conn, topic, answers[topic])
                self._refreshes.spend(keys.filter(_IS_REFRESH).height)
