"""What the worker asks of the fold and the learners.

Each runs in a child process, under a lease, on one thread. After any exception the object is thrown away and built
anew from the database, so nothing held in memory can outlive a rollback.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Protocol

from models.answers import Answer
from storage.database import Connection
from streams.options import Topic


class Duty(Protocol):
    def step(self) -> bool:
        """Does a bounded piece of work, and says whether more is waiting.

        It is called again at once if so, and otherwise when the stage before it has news, and about twice a second.
        With nothing to do it should cost one small query. Writes go through `db.write(lease)`.
        """


class Learner(Duty, Protocol):
    topics: ClassVar[Sequence[Topic]]
    """Where its answers go. Between steps, the worker publishes the keys marked in `storage.outbox` for these."""

    keys_at_once: ClassVar[int]
    """How many answers it can make in a fraction of a second."""

    def answers(self, topic: Topic, keys: Sequence[str]) -> Sequence[Answer | None]:
        """The present answer for each key. None withdraws the key with a tombstone."""

    def note_sent(self, conn: Connection, topic: Topic, sent: Mapping[str, Answer | None]) -> None:
        """Runs in the transaction that clears these keys' marks."""

    def settle(self) -> None:
        """Learns all that the journal holds, trains in full and stores the result. This is `adtide learn`."""
