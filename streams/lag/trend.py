"""One stage's state, from where it stands now and where it stood in the recent samples."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from storage.vitals.samples import Mark
from streams.lag.report import Stage, State

RATE_SECONDS = 20.0
_FRESH_SECONDS = 5.0
_IN_FLIGHT, _IN_FLIGHT_SECONDS = 100, 1.0
_STEADY_INTERVALS = 3


@dataclass(frozen=True)
class Trend:
    marks: Sequence[tuple[float, Mark]]
    """Times and marks, the oldest first. The last is the present."""
    since: float | None = None
    """When the oldest of what waits arrived, if that is known."""

    def stage(self, stall_seconds: float, running_for: float) -> Stage:
        """A stage that was started `running_for` seconds ago cannot have been stuck for longer."""
        waiting, rates = self.marks[-1][1].waiting, self._rates()
        gain = rates[1] - rates[0] if rates else 0
        if min(self.quiet_seconds, self.seconds, running_for) > stall_seconds:
            state = State.STALLED
        else:
            state = State.OK if self._keeps_pace() else State.LAGGING
        return Stage(
            state=state,
            lag=waiting,
            seconds=round(self.seconds, 1),
            rate_in=rates and round(rates[0], 1),
            rate_out=rates and round(rates[1], 1),
            catch_up_seconds=round(waiting / gain, 1) if gain > 0 else None if waiting else 0.0,
        )

    @property
    def seconds(self) -> float:
        """Producers choose their timestamps, so the last sample in which all before it was done bounds the wait."""
        now, present = self.marks[-1]
        if not present.waiting:
            return 0.0
        clear = max((time for time, mark in self.marks if mark.done + mark.waiting <= present.done), default=None)
        known = [moment for moment in (clear, self.since) if moment is not None]
        return max(now - max(known, default=self.marks[0][0]), 0.0)

    @property
    def quiet_seconds(self) -> float:
        """How long nothing has been done."""
        now, present = self.marks[-1]
        # A learner that takes over may go back, to where an older mark stood.
        *_, (unchanged, _) = takewhile(lambda each: each[1].done == present.done, reversed(self.marks))
        return now - unchanged

    def _keeps_pace(self) -> bool:
        """What waits is no more than steady traffic has in flight. A burst is a backlog, however young."""
        waiting, seconds = self.marks[-1][1].waiting, self.seconds
        if waiting <= _IN_FLIGHT and seconds <= _IN_FLIGHT_SECONDS:
            return True
        past = self.marks[-_STEADY_INTERVALS - 2 : -1]
        flows = [_flow(*pair)[0] for pair in pairwise(past)]
        steady = min(flows) if len(flows) == _STEADY_INTERVALS else 0
        return seconds <= _FRESH_SECONDS and waiting <= steady * _FRESH_SECONDS

    def _rates(self) -> tuple[float, float] | None:
        now = self.marks[-1][0]
        earlier = [each for each in self.marks if each[0] <= now - 1]
        if not earlier:
            return None
        return _flow(next((each for each in earlier if each[0] >= now - RATE_SECONDS), earlier[-1]), self.marks[-1])


def _flow(first: tuple[float, Mark], last: tuple[float, Mark]) -> tuple[float, float]:
    """The rates in and out between two marks."""
    (began, before), (ended, after) = first, last
    done, seconds = after.done - before.done, max(ended - began, 1e-3)
    return max(done + after.waiting - before.waiting, 0) / seconds, max(done, 0) / seconds
