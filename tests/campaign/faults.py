"""The faults. Each is injected, lasts for a while and is lifted. One that could not strike returns False."""

import resource
import signal
import subprocess
import time
from contextlib import closing, suppress
from functools import partial
from itertools import cycle, islice, product

import psutil
from kafka import KafkaAdminClient

from storage.schema import snapshot_chunks
from tests.campaign.deployment import INGEST
from tests.campaign.traps import MOMENTS, PUBLISH, SQL_STEPS

_TRAP_SECONDS = 45
_LONGEST_FREEZE_ON_SQLITE = 15
_OUTAGE_SECONDS = 3
_DUTIES = ("fold", "ads", "trainer", "keywords")


def plan(random, on_postgres):
    """Names and faults without end. Each round has every kind, and goes on through the points of each."""

    def in_turn(fault, *choices):
        arguments = list(product(*choices))
        random.shuffle(arguments)
        return cycle(partial(fault, *each) for each in arguments)

    steps = [*SQL_STEPS.values(), PUBLISH]
    kinds = {
        "kill -9 of a worker": (1, in_turn(kill, _DUTIES, [True])),
        "kill -9 of a child": (1, in_turn(kill, _DUTIES, [False])),
        "kill -9 at a step": (4, in_turn(kill_at, steps, MOMENTS)),
        "SIGSTOP": (1, in_turn(freeze, _DUTIES)),
        "SIGSTOP before a write": (2, in_turn(freeze_at, ["ingest", "fold", PUBLISH, "snapshot"], ["begin"])),
        "SIGSTOP before a commit": (1, in_turn(freeze_at, ["ingest", "fold", PUBLISH, "ads"], ["commit"])),
        "connection dropped at a commit": (2, in_turn(drop_at, SQL_STEPS.values(), ["drop-before", "drop-after"])),
        "rebalance": (1, cycle([replace_ingest_worker, add_partitions])),
        "restart of Kafka": (1, in_turn(restart_broker, [signal.SIGTERM, signal.SIGKILL])),
        "restart of PostgreSQL": (int(on_postgres), in_turn(restart_postgres, [signal.SIGINT, signal.SIGQUIT])),
        "full disk": (1, cycle([fill_disk])),
        "corrupt snapshot": (1, cycle([corrupt_snapshots])),
        "poison records": (1, cycle([poison])),
    }
    while True:
        first = [(name, next(faults)) for name, (times, faults) in kinds.items() if times]
        more = [(name, fault) for name, (times, faults) in kinds.items() for fault in islice(faults, max(times - 1, 0))]
        for part in (first, more):
            random.shuffle(part)
            yield from part


def kill(duty, whole_worker, deployment):
    pid = _holder(deployment, duty)
    if whole_worker and (worker := deployment.owner(pid)):
        deployment.restart(worker)
    else:
        _signal(deployment, [pid], signal.SIGKILL)


def kill_at(step, moment, deployment):
    if not _spring(deployment, step, moment, "kill"):
        return False
    for worker in list(deployment.workers):
        if worker.process.pid == deployment.cli.traps.victim():
            deployment.restart(worker)
    return True


def drop_at(step, action, deployment):
    return _spring(deployment, step, "commit", action)


def freeze(duty, deployment):
    return _freeze(deployment, _holder(deployment, duty))


def freeze_at(step, moment, deployment):
    return _spring(deployment, step, moment, "freeze") and _freeze(deployment, deployment.cli.traps.victim())


def replace_ingest_worker(deployment):
    oldest = next(worker for worker, roles in deployment.workers.items() if roles == INGEST)
    deployment.start(deployment.workers.pop(oldest))
    oldest.terminate()


def add_partitions(deployment):
    with closing(KafkaAdminClient(bootstrap_servers=deployment.broker.address)) as admin:
        topics = admin.describe_topics([deployment.cli.settings["prefix"] + name for name in ("queries", "clicks")])
        admin.create_partitions({topic["name"]: len(topic["partitions"]) + 1 for topic in topics})


def restart_broker(request, deployment):
    deployment.broker.stop(request)
    deployment.broker.start()


def restart_postgres(request, deployment):
    deployment.postgres.stop(request)
    time.sleep(_OUTAGE_SECONDS)
    deployment.postgres.start()


def fill_disk(deployment):
    """A limit of 0 on file sizes fails every write to a file. PostgreSQL does not survive that, and is started anew."""
    if server := deployment.postgres:
        main = psutil.Process(server._server.process.pid)
        for process in [main, *main.children()]:
            subprocess.run(
                ["prlimit", f"--pid={process.pid}", "--fsize=0:"], user=main.uids().real, capture_output=True
            )
        time.sleep(_OUTAGE_SECONDS)
        server.kill()
        server.start()
        return
    for limit, seconds in ((0, _OUTAGE_SECONDS), (resource.RLIM_INFINITY, 0)):
        for _ in range(2):  # a child that starts meanwhile takes the limit that its parent had
            for process in [process for worker in deployment.workers for process in deployment.processes(worker)]:
                with suppress(psutil.NoSuchProcess):
                    process.rlimit(psutil.RLIMIT_FSIZE, (limit, resource.RLIM_INFINITY))
        time.sleep(seconds)


def corrupt_snapshots(deployment):
    """Spoils the newest version of each model, and ends the processes that have it in memory."""

    def newest():
        with deployment.db.read() as conn:
            places = conn.execute(snapshot_chunks.select().with_only_columns(*snapshot_chunks.c["name", "version"]))
            return dict(sorted(map(tuple, places)))

    if not deployment.wait(newest, _TRAP_SECONDS):
        return False
    versions = newest()
    with deployment.db.write() as conn:
        for name, version in versions.items():
            conn.execute(snapshot_chunks.update().filter_by(name=name, version=version, number=0).values(data=b"rot"))
    _signal(deployment, [pid for duty, pid in deployment.holders().items() if duty != "fold"], signal.SIGKILL)
    return True


def poison(deployment):
    deployment.load.poison()


def _holder(deployment, duty):
    found = []

    def is_held():
        found.append(deployment.holders().get(duty))
        return deployment.owner(found[-1])

    deployment.expect(is_held, f"a holder of the lease on {duty}")
    return found[-1]


def _spring(deployment, step, moment, action):
    traps = deployment.cli.traps
    traps.arm(step, moment, action)
    deployment.wait(traps.victim, _TRAP_SECONDS)
    traps.disarm()
    return bool(deployment.wait(traps.victim, 0.3))


def _freeze(deployment, pid):
    """Stops the process's whole worker until the others have done its work."""
    pids = [process.pid for process in deployment.processes(worker)] if (worker := deployment.owner(pid)) else []
    _signal(deployment, pids, signal.SIGSTOP)
    ends, batch, frozen = deployment.load.ends, deployment.last_batch() + 1, time.time()

    def have_others_the_leases():
        holders = deployment.holders()
        return all(duty in holders and holders[duty] not in pids for duty in _DUTIES)

    def left():
        return deployment.unfolded(ends) + deployment.unlearnt(batch)

    if deployment.postgres:
        began, had_standbys = time.monotonic(), all("Running" in worker.output() for worker in deployment.workers)
        deployment.expect(have_others_the_leases, "standbys to take a frozen worker's leases")
        if had_standbys:
            deployment.takeovers.append(time.monotonic() - began)
        deployment.drain(left, "the others to do a frozen worker's work")
        deployment.drain(partial(deployment.unpublished, frozen), "the others to send a frozen worker's answers")
    else:  # frozen inside a transaction, it holds SQLite's one lock
        deployment.wait(lambda: have_others_the_leases() and not left(), _LONGEST_FREEZE_ON_SQLITE)
    _signal(deployment, pids, signal.SIGCONT)
    return bool(pids)


def _signal(deployment, pids, number):
    """Reaches only processes of our own workers."""
    for worker in deployment.workers:
        for process in deployment.processes(worker):
            if process.pid in pids:
                with suppress(psutil.NoSuchProcess):
                    process.send_signal(number)
