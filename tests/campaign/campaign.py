"""One campaign from start to end, on a Kafka and a database of its own."""

import random
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from dataclasses import dataclass, field

from streams.broker.server import LocalBroker
from tests.campaign import checks
from tests.campaign.deployment import Deployment, HangError, TrappedCli
from tests.campaign.faults import plan
from tests.campaign.load import Load
from tests.rig.cli import ROOT
from tests.rig.postgres import Postgres

_CATCH_UP_EVERY = 10
"""Faults in between strike as soon as anything moves again, and so during the recovery from earlier ones."""
_SETTINGS = {"prefix": "campaign.", "stream__refresh_rate": 5_000, "ads__fine_tune_seconds": 20}


@dataclass
class Result:
    faults: Counter = field(default_factory=Counter)
    figures: dict = field(default_factory=dict)
    problems: list = field(default_factory=list)


def run_campaign(folder, database, faults, events, seed, *, only="", root=ROOT):
    """`only` keeps to the faults whose description holds it. The workers run the code under `root`."""
    result, started = Result(), time.monotonic()
    with ExitStack() as stack:
        broker = stack.enter_context(LocalBroker(folder))
        postgres = stack.enter_context(Postgres()) if database == "postgres" else None
        url = postgres.create_database() if postgres else f"sqlite:///{folder / 'campaign.db'}"
        cli = stack.enter_context(TrappedCli(folder, root, db=url, broker=broker.address, **_SETTINGS))
        load = stack.enter_context(closing(Load(broker.address, _SETTINGS["prefix"], seed)))
        deployment = Deployment(cli, broker, postgres, load)
        followers = [checks.Follower(deployment, topic) for topic in checks.OUTPUTS]
        try:
            deployment.expect(deployment.holders, "the workers to start")
            load.start()
            chosen = (each for each in plan(random.Random(seed), bool(postgres)) if only in _describe(*each))
            _strike(deployment, chosen, faults, events, result.faults)
            load.finish()
            deployment.catch_up()
            result.problems += checks.check_graph(deployment)
            result.problems += checks.check_dead_letters(deployment)
            result.problems += checks.check_answers(deployment, followers)
            result.problems += checks.check_exits(deployment)
        except HangError as error:
            result.problems.append(str(error))
    result.figures = {
        "events acknowledged": load.oracle.events,
        "events refused": len(load.oracle.refused),
        "workers that exited by themselves": deployment.exits.total(),
        **{f"keys compared on {follower.topic}": len(follower.latest) for follower in followers},
        "versions compared": sum(follower.records for follower in followers),
        "slowest takeover in seconds": max(deployment.takeovers, default=None),
        "seconds": round(time.monotonic() - started),
    }
    return result


def _strike(deployment, chosen, faults, events, struck):
    while (done := struck.total()) < faults:
        deployment.load.quota = events * (done + 1) // faults
        deployment.catch_up() if done % _CATCH_UP_EVERY == 0 else deployment.move_on()
        name, fault = next(chosen)
        print(f"{time.strftime('%X')} {done + 1}/{faults} {_describe(name, fault)}", file=sys.stderr, flush=True)
        struck[name] += any(fault(deployment) is not False for _ in range(3))  # a trap may not spring in time


def _describe(name, fault):
    return " ".join(map(str, [name, *getattr(fault, "args", ())]))
