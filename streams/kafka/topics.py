"""Creating our topics, verifying them, and asking where their partitions begin and end."""

import logging
import time
from collections.abc import Collection, Iterator
from contextlib import closing, contextmanager
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.admin import ConfigResource, ConfigResourceType, OffsetSpec

from models import limits
from models.errors import UserError
from streams.kafka.cluster import BrokerAwayError, Cluster
from streams.options import StreamOptions, Topic

log = logging.getLogger(__name__)

Partition = tuple[str, int]

DEAD_LETTER_BYTES = limits.RECORD_BYTES + (1 << 20)

_DAY_MS = 86_400_000
_KEPT = {"cleanup.policy": "delete"}
# Only closed segments are compacted, so a quiet topic must close one now and then.
_COMPACTED = {"cleanup.policy": "compact", "segment.ms": str(_DAY_MS), "segment.bytes": str(64 << 20)}
_CONFIGS = {
    Topic.QUERIES: _KEPT,
    Topic.CLICKS: _KEPT,
    Topic.ADS: _COMPACTED,
    Topic.SEEDS: _COMPACTED,
    Topic.RANKINGS: _COMPACTED,
    Topic.USER_RANKINGS: _COMPACTED | {"cleanup.policy": "compact,delete", "retention.ms": str(7 * _DAY_MS)},
    Topic.KEYWORDS: _COMPACTED,
    Topic.DEAD_LETTERS: _KEPT | {"retention.ms": str(30 * _DAY_MS), "max.message.bytes": str(DEAD_LETTER_BYTES)},
}
_ORDERED = (Topic.ADS, Topic.SEEDS)


class Span(NamedTuple):
    """What a partition holds. `end` stops at the first open transaction."""

    topic_id: str
    start: int
    end: int


@contextmanager
def reaching(cluster: Cluster) -> Iterator[None]:
    """Turns kafka-python's errors into ours."""
    try:
        yield
    except errors.AuthorizationError as error:
        raise UserError(f"Kafka's ACLs do not allow this: {error}") from error
    except (errors.KafkaError, OSError) as error:
        raise BrokerAwayError(f"Kafka at {cluster.broker} does not answer: {error}") from error


def cluster_id(cluster: Cluster) -> str:
    with closing(cluster.admin()) as admin, reaching(cluster):
        return str(admin.describe_cluster()["cluster_id"])


def group_clients(admin: KafkaAdminClient, cluster: Cluster) -> set[str]:
    """The client ids in our consumer group."""
    try:
        return {member["client_id"] for member in admin.describe_groups([cluster.group])[cluster.group]["members"]}
    except errors.CoordinatorNotAvailableError:  # as on a cluster that has never had a group
        return set()


def ensure_topics(cluster: Cluster, options: StreamOptions, topics: Collection[Topic] = tuple(Topic)) -> None:
    """Creates those of our own topics that are missing, and verifies all."""
    with closing(cluster.admin()) as admin, reaching(cluster):
        found = _describe(admin, [cluster.name(topic) for topic in topics])
        if missing := [topic for topic in topics if cluster.name(topic) not in found]:
            replicas = options.replication or min(3, len(admin.describe_cluster()["brokers"]))
            _create(admin, cluster, missing, options.partitions, replicas)
            found = _await(admin, [cluster.name(topic) for topic in topics])
        _verify(admin, cluster, topics, found)


def spans(admin: KafkaAdminClient, names: Collection[str]) -> dict[Partition, Span]:
    """Every partition of those of the topics that exist."""
    ids = {
        TopicPartition(name, partition["partition_index"]): str(topic["topic_id"])
        for name, topic in _describe(admin, names).items()
        for partition in topic["partitions"]
    }
    if not ids:
        return {}
    starts, ends = (
        admin.list_partition_offsets(dict.fromkeys(ids, spec), "read_committed", timeout_ms=5_000)
        for spec in (OffsetSpec.EARLIEST, OffsetSpec.LATEST)
    )
    return {(at.topic, at.partition): Span(ids[at], starts[at].offset, ends[at].offset) for at in ids}


def _describe(admin: KafkaAdminClient, names: Collection[str]) -> dict[str, Any]:
    described = admin.describe_topics(list(names))
    if denied := [
        topic["name"] for topic in described if topic["error_code"] == errors.TopicAuthorizationFailedError.errno
    ]:
        raise UserError(f"Kafka's ACLs do not let us use the topics {', '.join(denied)}.")
    return {topic["name"]: topic for topic in described if topic["partitions"]}


def _create(admin: KafkaAdminClient, cluster: Cluster, topics: list[Topic], partitions: int, replicas: int) -> None:
    if named := [cluster.name(topic) for topic in topics if cluster.options(topic).name]:
        raise UserError(f"The topic {named[0]}, named under [topics], does not exist.")
    layouts = {
        cluster.name(topic): {
            "num_partitions": 1 if topic in _ORDERED else partitions,
            "replication_factor": replicas,
            "configs": _CONFIGS[topic],
        }
        for topic in topics
    }
    for result in admin.create_topics(layouts, raise_errors=False)["topics"]:
        if result["error_code"] not in (0, errors.TopicAlreadyExistsError.errno):  # another worker may be quicker
            wanted = "; ".join(f"{cluster.name(t)} with cleanup.policy={_CONFIGS[t]['cleanup.policy']}" for t in topics)
            cause = result["error_message"] or errors.for_code(result["error_code"]).__name__
            raise UserError(f"Cannot create {result['name']} ({cause}). Have these topics made: {wanted}.")


def _await(admin: KafkaAdminClient, names: Collection[str]) -> dict[str, Any]:
    """New topics take a moment to reach every broker."""
    deadline = time.monotonic() + 30
    while len(found := _describe(admin, names)) < len(set(names)):
        if time.monotonic() > deadline:
            raise BrokerAwayError("Kafka has created our topics, but does not list them.")
        time.sleep(0.05)
    return found


def _verify(admin: KafkaAdminClient, cluster: Cluster, topics: Collection[Topic], found: dict[str, Any]) -> None:
    resources = [ConfigResource(ConfigResourceType.TOPIC, name, {"cleanup.policy": None}) for name in found]
    configs = admin.describe_configs(resources, config_filter="all")["topic"]
    for topic in topics:
        name, wanted = cluster.name(topic), _CONFIGS[topic]["cleanup.policy"]
        if topic in _ORDERED and len(found[name]["partitions"]) > 1:
            raise UserError(f"The topic {name} must have one partition, so that its changes come in order.")
        policy = configs.get(name, {}).get("cleanup.policy", {}).get("value")  # None without the right to ask
        if policy and not cluster.options(topic).name and ("compact" in policy) != ("compact" in wanted):
            problem = (
                f"The topic {name} has cleanup.policy={policy} and would lose records; a broker that creates topics"
                f" by itself makes them so. Set cleanup.policy={wanted} on it with kafka-configs."
            )
            if topic not in _ORDERED:
                raise UserError(problem)
            log.warning("%s", problem)  # what they held is in the database
