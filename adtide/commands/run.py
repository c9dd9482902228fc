"""`adtide run`."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.file_options import moment
from streams.options import Role

if TYPE_CHECKING:
    from adtide.settings import Settings

Roles = Annotated[
    list[Role] | None, typer.Option("--role", help="Take only this role; may be repeated. All by default.")
]
Http = Annotated[str | None, typer.Option(help="Serve the API and the dashboard here.", metavar="HOST:PORT")]
Since = Annotated[
    float | None,
    typer.Option(
        parser=moment,
        metavar="TIME",
        help="Pass over live events before this time, which `learn --until` has covered. The database remembers it.",
    ),
]


@command("home", "db", "broker", "prefix", panel=Panel.RUN)
def run(settings: "Settings", role: Roles = None, http: Http = None, since: Since = None) -> None:
    """Run the worker: events in, rankings and keyword lists out."""
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: sys.exit())

    from streams.duties import OF_ROLE
    from streams.lag.monitor import Monitor
    from streams.worker import run as worker
    from streams.worker.child import Job
    from streams.worker.logs import start_logging
    from streams.worker.post import Post

    start_logging("worker")
    roles = set(role or Role)
    settings.http = http or settings.http
    cluster, db = settings.cluster(), settings.database(create=True)
    names = [name for each in Role if each in roles for name in OF_ROLE[each]]
    jobs: list[Job] = [Post(name, settings.database_url(), cluster, settings.duties()) for name in names]
    worker.prepare(db, cluster, settings.stream, since)
    Monitor(db, cluster, sorted(roles)).start()
    worker.run(db, cluster, settings.stream, jobs)
