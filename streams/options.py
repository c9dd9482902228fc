"""The settings of the stream itself: topics, windows and bounds."""

from dataclasses import dataclass, field
from enum import StrEnum

from models.errors import UserError

_MAPPED = ("query", "user", "ts", "id", "query_id", "count", "shown", "ad", "position", "text", "keywords", "status")


class Topic(StrEnum):
    QUERIES = "queries"
    CLICKS = "clicks"
    ADS = "ads"
    SEEDS = "seeds"
    RANKINGS = "rankings"
    USER_RANKINGS = "user-rankings"
    KEYWORDS = "keywords"
    DEAD_LETTERS = "dead-letters"


INPUTS = (Topic.QUERIES, Topic.CLICKS, Topic.ADS, Topic.SEEDS)
OUTPUTS = (Topic.RANKINGS, Topic.USER_RANKINGS, Topic.KEYWORDS, Topic.DEAD_LETTERS)


class Role(StrEnum):
    INGEST = "ingest"
    ADS = "ads"
    KEYWORDS = "keywords"
    HTTP = "http"


@dataclass(frozen=True)
class TopicOptions:
    name: str | None = None
    """An existing topic to use in place of ours. adtide neither creates nor alters it."""
    fields: dict[str, str] = field(default_factory=dict)
    """Our field names, each with the producer's name for it. Dots reach into nested objects and lists."""

    def __post_init__(self) -> None:
        if unknown := self.fields.keys() - _MAPPED:
            raise UserError(
                f"There is no field `{min(unknown)}` to map. Our names go left of the =: {', '.join(_MAPPED)}."
            )


@dataclass(frozen=True)
class StreamOptions:
    partitions: int = 4
    """Partitions of each topic that adtide creates, but for `ads` and `seeds`, which have one."""
    replication: int | None = None
    """Replicas of each topic that adtide creates. By default three, or as many as there are brokers."""
    window_minutes: float = 30
    """How long an `id` marks a repeat, and a click and its search wait for each other, in the fold's running time."""
    window_ids: int = 20_000_000
    """The most ids that this window holds, at 16 bytes each. Past it, the oldest leave early."""
    inbox_mb: int = 64
    """Ingest pauses while this much waits for the fold."""
    journal_mb: int = 256
    """The size of the journal that the learners follow."""
    dead_letters: int = 100_000
    """How many published dead letters stay in the database for `adtide dead-letters`."""
    refresh_rate: float = 500
    """Answers a second that are published again only because a model has changed."""
    retention_days: int | None = None
    """Delete a query's counts once no event has named it for this many days. By default nothing is deleted."""

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and (value < 0 or (value == 0 and not name.endswith("_mb"))):
                raise UserError(f"The stream setting `{name}` must be above 0.")
