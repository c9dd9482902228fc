"""Two ingest workers and two learning workers, restarted when they exit, as a supervisor would."""

import time
from collections import Counter
from contextlib import suppress
from functools import partial
from math import inf

import psutil

from storage import journal, leases, offsets
from storage.database import Database, DatabaseAwayError
from storage.schema import due
from tests.campaign.traps import Traps
from tests.rig.cli import ROOT, Cli

INGEST = ("--role", "ingest")
LEARNING = ("--role", "ads", "--role", "keywords")
PATIENCE = 180.0
"""Seconds after which work that does not move counts as a hang."""


class HangError(Exception):
    pass


class TrappedCli(Cli):
    """Its workers run the code under `root`, and can spring `traps`."""

    def __init__(self, folder, root=ROOT, **settings):
        super().__init__(folder, **settings)
        self.traps, self._root = Traps(self.folder / "traps"), root

    def environment(self, **settings):
        return super().environment(**settings) | self.traps.environment(self._root) | {"TMPDIR": str(self.folder)}


class Deployment:
    def __init__(self, cli, broker, postgres, load):
        self.cli, self.broker, self.postgres, self.load = cli, broker, postgres, load
        self.db = Database.open(cli.settings["db"], create=True)
        self.workers = {}
        """The roles of each worker that should be running."""
        self.exits = Counter()
        """The statuses of the workers that ended by themselves."""
        self.takeovers = []
        """The seconds that running standbys took to have the leases of a frozen worker."""
        for roles in (INGEST, INGEST, LEARNING, LEARNING):
            self.start(roles)

    def start(self, roles):
        self.workers[self.cli.worker(*roles)] = roles

    def restart(self, worker):
        worker.kill()
        self.start(self.workers.pop(worker))

    def wait(self, condition, seconds=PATIENCE):
        """Says whether the condition came true in time."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(DatabaseAwayError):
                if condition():
                    return True
            for worker in [worker for worker in self.workers if not worker.alive]:
                self.exits[worker.process.returncode] += 1
                self.restart(worker)
            time.sleep(0.1)
        return False

    def expect(self, condition, what, seconds=PATIENCE):
        if not self.wait(condition, seconds):
            raise HangError(f"waited {seconds:g} s for {what}")

    def processes(self, worker):
        with suppress(psutil.NoSuchProcess):
            return [psutil.Process(worker.process.pid), *worker.children()]
        return []

    def owner(self, pid):
        return next((w for w in self.workers if pid in (process.pid for process in self.processes(w))), None)

    def holders(self):
        """The id of the process that holds each lease."""
        with self.db.read() as conn:
            return {name: int(holder.rpartition(":")[2]) for name, holder in leases.holders(conn).items()}

    def last_batch(self):
        with self.db.read() as conn:
            return journal.extent(conn).last

    def unfolded(self, ends):
        """How many records before these offsets are not in the graph."""
        with self.db.read() as conn:
            folded = {at: position.folded for at, position in offsets.positions(conn).items()}
        return sum(max(end - folded.get(at, 0), 0) for at, end in ends.items())

    def unlearnt(self, batch):
        with self.db.read() as conn:
            return sum(max(batch - journal.cursor(conn, learner), 0) for learner in ("ads", "keywords"))

    def unpublished(self, before):
        """How many live answers have been due since before this time."""
        with self.db.read() as conn:
            return len(conn.execute(due.select().where(due.c.urgency == 0, due.c.since < before)).all())

    def drain(self, left, what):
        """Returns once `left()` is 0. That may take any time, so long as it keeps falling."""
        least = inf

        def has_fallen():
            nonlocal least
            before, least = least, min(least, left())
            return least < before

        while least:
            self.expect(has_fallen, what)

    def catch_up(self):
        """Returns once all that has been acknowledged is in the graph, and has been learnt."""
        self.drain(partial(self.unfolded, self.load.ends), "the graph to catch up")
        self.drain(partial(self.unlearnt, self.last_batch()), "the learners to catch up")

    def move_on(self):
        """Returns once the graph has grown."""
        seen = set()
        self.expect(lambda: seen.add(self.last_batch()) or len(seen) > 1, "the graph to grow")
