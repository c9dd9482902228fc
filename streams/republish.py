"""Making the output topics agree with the database, whatever they hold now: after a restore, or a topic's loss."""

from collections.abc import Iterator
from contextlib import suppress

import msgspec
import polars as pl

from models.answers import Answer
from storage import bulk, leases, offsets, outbox, schema
from storage.database import Database
from streams.kafka.cluster import Cluster
from streams.kafka.tail import read_surviving
from streams.kafka.topics import cluster_id, ensure_topics
from streams.options import StreamOptions, Topic

TOPICS = (Topic.RANKINGS, Topic.USER_RANKINGS, Topic.KEYWORDS)

_KEYS_AT_ONCE = 20_000
_LAST_VERSION = 1 << 53  # a higher one was never ours


def republish(db: Database, cluster: Cluster, options: StreamOptions) -> dict[Topic, int]:
    """Marks each key that is on a topic or ought to be, and says how many. The worker then answers or withdraws it."""
    binding = offsets.Binding(cluster_id(cluster), cluster.prefix)
    with db.write() as conn:
        offsets.bind(conn, binding)
    ensure_topics(cluster, options, TOPICS)
    return {topic: _mark(db, cluster, topic) for topic in TOPICS}


def _mark(db: Database, cluster: Cluster, topic: Topic) -> int:
    keys, version = _on_topic(cluster, topic)
    keys.update(_published(db, topic))
    for part in pl.DataFrame({"key": list(keys)}, {"key": pl.String}).iter_slices(_KEYS_AT_ONCE):
        with db.write() as conn:
            leases.halt_holders(conn)
            outbox.pass_version(conn, topic, version)
            outbox.mark(conn, topic, part["key"], outbox.Urgency.HISTORY)
    return len(keys)


def _on_topic(cluster: Cluster, topic: Topic) -> tuple[set[str], int]:
    """The keys that have an answer, and the highest version. What is no answer of ours is left alone."""
    keys: set[str] = set()
    version, decoder = 0, msgspec.json.Decoder(Answer)
    for record in read_surviving(cluster, topic):
        with suppress(UnicodeDecodeError, msgspec.DecodeError):
            key = (record.key or b"").decode()
            if record.value is None:
                keys.discard(key)
            elif key and "\0" not in key and (found := decoder.decode(record.value).version) < _LAST_VERSION:
                keys.add(key)
                version = max(version, found)
    return keys, version


def _published(db: Database, topic: Topic) -> Iterator[str]:
    for rows in bulk.scan(db, schema.published):
        yield from rows.filter(topic=str(topic))["key"]
