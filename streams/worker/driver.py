"""The parent's side of a child process: starts it, sends it ticks, and starts it again when it dies or hangs."""

import asyncio
import logging
import os
import pickle
import sys
import time
from collections.abc import Callable
from contextlib import suppress

from models.errors import UserError
from streams.worker import child
from streams.worker.child import Job, Outcome

log = logging.getLogger(__name__)

_TIMER = 0.5  # without a wake-up, this is how soon work that another worker has left is seen
_STANDBY_TIMER = 1.0
_HUNG_AFTER = 900.0
_LONGEST_BACKOFF = 30.0
_SOUND_AFTER = 15.0  # a child that lived this long did not fail at its start
# Left alone, polars's allocator and glibc's keep what the largest batch needed, in every child at once.
_THRIFTY_ALLOCATORS = {
    "_RJEM_MALLOC_CONF": "background_thread:true,muzzy_decay_ms:0",
    "MALLOC_MMAP_THRESHOLD_": str(4 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(16 << 20),
    "MALLOC_ARENA_MAX": "2",
}


class Driver:
    def __init__(self, job: Job) -> None:
        self.job = job
        self.outcome = Outcome.STANDBY
        self._woken = asyncio.Event()
        self._closed = False
        self._process: asyncio.subprocess.Process | None = None

    def wake(self) -> None:
        self._woken.set()

    async def spawn(self) -> None:
        self._process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", child.__name__, self.job.name),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            env={**_THRIFTY_ALLOCATORS, **os.environ} | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
        )
        assert self._process.stdin
        self._process.stdin.write(pickle.dumps(self.job))

    async def drive(self, after_work: Callable[[], None], slowed: Callable[[float], float]) -> None:
        """Ticks a spawned child for ever. `slowed` may lengthen its timer."""
        backoff = 0.25
        while True:
            started = time.monotonic()
            with suppress(ConnectionError, asyncio.IncompleteReadError, TimeoutError):
                await self._tick_until_failure(after_work, slowed)
            self.outcome = Outcome.STANDBY
            status = await self._end()
            if self._closed:
                return
            if status == child.REFUSED:
                raise UserError(f"The {self.job.name} process cannot go on; the log says why.")
            backoff = 0.5 if time.monotonic() > started + _SOUND_AFTER else min(2 * backoff, _LONGEST_BACKOFF)
            log.error("The %s process ended with status %s, and starts again in %g s.", self.job.name, status, backoff)
            await asyncio.sleep(backoff)
            await self.spawn()

    async def close(self) -> None:
        self._closed = True
        await self._end()

    async def _end(self) -> int | None:
        """Closing its input ends the child. One that is frozen is killed."""
        if self._process is None or self._process.stdin is None:
            return None
        self._process.stdin.close()
        try:
            return await asyncio.wait_for(self._process.wait(), 4)
        except TimeoutError:
            with suppress(ProcessLookupError):
                self._process.kill()
            return await self._process.wait()

    async def _tick_until_failure(self, after_work: Callable[[], None], slowed: Callable[[float], float]) -> None:
        assert self._process
        ticks, replies = self._process.stdin, self._process.stdout
        assert ticks
        assert replies
        while True:
            self._woken.clear()
            ticks.write(b"t")
            async with asyncio.timeout(_HUNG_AFTER):
                self.outcome = Outcome(await replies.readexactly(1))
            if self.outcome is Outcome.MORE:
                after_work()
            elif self.outcome is Outcome.STANDBY:
                await asyncio.sleep(_STANDBY_TIMER)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(slowed(_TIMER)):
                        await self._woken.wait()
