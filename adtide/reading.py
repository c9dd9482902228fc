"""Reading logs for a command, with progress and notes on what was understood, refused or known already."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from adtide.output import amount, note, searches_and_clicks
from adtide.progress import progress
from models.errors import UserError
from streams.logs.files import log_files
from streams.logs.layout import Format
from streams.logs.options import ReadOptions
from streams.logs.reader import Chunk, Log

if TYPE_CHECKING:
    from storage.database import Database


@contextmanager
def understood(paths: Sequence[Path], options: ReadOptions) -> Iterator[list[Log]]:
    """The logs, once each has been sampled: one that cannot be understood is an error before anything is stored."""
    with log_files(paths) as files:
        logs = [Log(file, options) for file in files]
        for log in logs:
            log.sample()
        raise_if_useless(logs)
        yield logs


def chunks_of(logs: Sequence[Log], database: "Database | None" = None, *, again: bool = False) -> Iterator[Chunk]:
    """The chunks of each log in turn. With a database, each file is registered there, and its events name it."""
    # A bare header must not be registered: every later export would seem to have grown from it.
    sources = {log: _identify(database, log, again) for log in logs if database and not log.tally.complaint()}
    for log in logs:
        if not log.tally.complaint():
            yield from with_progress(log, sources.get(log))
        _report(log)
    raise_if_useless(logs)


def read_logs(paths: Sequence[Path], options: ReadOptions) -> Iterator[Chunk]:
    with understood(paths, options) as logs:
        yield from chunks_of(logs)


def with_progress(log: Log, source: str | None = None) -> Iterator[Chunk]:
    with progress(log.file.name) as show:
        for chunk in log.chunks(source):
            yield chunk
            show(chunk.progress, f"{log.tally.rows:,} rows")


def raise_if_useless(logs: Sequence[Log]) -> None:
    """One file of mostly refusals is an error. So is a file that yields nothing, unless another yields something."""
    useless = [log for log in logs if log.tally.complaint()]
    for log in useless:
        if log.tally.mostly_refused or len(useless) == len(logs):
            raise UserError(f"{log.file.name}: {log.tally.complaint()}")


def _identify(database: "Database", log: Log, again: bool) -> str:
    from streams.logs.identity import Standing, identify

    source, name = identify(database, log.file, again=again), log.file.name
    alias = f" (as {source.known_as})" if source.known_as != name else ""
    if source.standing is Standing.KNOWN:
        note(f"{name} was read before{alias}: rows already counted stay as they were. --again counts them once more.")
    elif source.standing is Standing.GROWN:
        note(f"{name} has grown since it was read{alias}: only its new rows count. --again would count them all.")
    return source.id


def _report(log: Log) -> None:
    tally, name = log.tally, log.file.name
    note(f"{name} ({log.layout.format}): {tally.complaint() or searches_and_clicks(tally.searches, tally.clicks)}")
    if log.layout.format in (Format.TABLE, Format.JSON_LINES) and (ignored := log.layout.ignored()):
        note(f"{name}: ignored the columns {', '.join(ignored)}. --columns can put them to use.")
    if "kind" in log.layout.roles and tally.passed_over:
        rows = amount(tally.passed_over, "row")
        note(f"{name}: passed over {rows} of a kind other than search or click. See --columns kind=.")
    for refused in tally.refused.values():
        note(f"{name}: {refused}")
