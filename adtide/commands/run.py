"""`adtide run`."""

import signal
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from adtide.command import Panel, command
from adtide.file_options import moment
from models.errors import UserError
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

    from adtide.web.access import Access
    from adtide.web.job import Serving
    from streams.duties import OF_ROLE
    from streams.lag.monitor import Monitor
    from streams.worker import run as worker
    from streams.worker.child import Job
    from streams.worker.logs import start_logging
    from streams.worker.post import Post

    start_logging("worker")
    roles = {*(role or Role), *([Role.HTTP] if http else ())}
    address = http or (settings.http if Role.HTTP in roles else None)
    access = Access.checked(address, settings.token.get_secret_value() if settings.token else None) if address else None
    if not access:
        roles.discard(Role.HTTP)  # no port is opened that nobody named
    if not roles:
        raise UserError("The role http needs an address. Pass --http HOST:PORT.")
    cluster, db = settings.cluster(), settings.database(create=True)
    parts = settings.database_url(), cluster, settings.duties()
    jobs: list[Job] = [Post(name, *parts) for each in Role if each in roles for name in OF_ROLE[each]]
    if access:
        jobs.append(Serving(access, *parts))
    worker.prepare(db, cluster, settings.stream, since)
    Monitor(db, cluster, sorted(roles)).start()
    worker.run(db, cluster, settings.stream, jobs)
