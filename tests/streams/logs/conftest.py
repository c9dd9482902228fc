from datetime import UTC, datetime
from typing import NamedTuple

import polars as pl
import pytest

from streams.logs.files import LogFile
from streams.logs.options import ReadOptions
from streams.logs.reader import Log


class Reading(NamedTuple):
    log: Log
    events: pl.DataFrame
    refused: list

    @property
    def counts(self):
        return self.log.tally.searches, self.log.tally.clicks, self.log.tally.rejected

    @property
    def causes(self):
        return [(row.line, row.cause) for row in self.refused]

    def rows(self, *names):
        return self.events.select(names).rows() if len(names) > 1 else self.events[names[0]].to_list()


def epoch(text):
    return datetime.fromisoformat(text).replace(tzinfo=UTC).timestamp()


def read_file(path, **options):
    log = Log(LogFile(path, path.name), ReadOptions(**options))
    chunks = list(log.chunks())
    events = pl.concat([chunk.events for chunk in chunks]) if chunks else pl.DataFrame()
    return Reading(log, events, [row for chunk in chunks for row in chunk.refused])


@pytest.fixture
def read(tmp_path):
    """Writes text or bytes to a file, and reads all of it."""

    def write_and_read(content, name="log", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_file(tmp_path / name, **options)

    return write_and_read


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr("streams.logs.lines.BLOCK_CHARACTERS", 64)
