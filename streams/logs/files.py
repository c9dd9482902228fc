"""From what the user names to bytes: folders, standard input, pipes and compression."""

import io
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, BinaryIO, NamedTuple

from xopen import xopen

from models.errors import UserError

# Past this size, a file may not expand more than this many times. Logs expand 5 to 50 times.
EXPANDED_BYTES = 1 << 30
EXPANSION = 1_000

_NOT_A_LOG = re.compile(
    r"^[._~]|^(readme|licen[cs]e)\b|_readme\.|\.(md|pdf|html?)$|id_tokensid\.|^userid_profile\.", re.IGNORECASE
)


class LogFile(NamedTuple):
    path: Path
    name: str
    """What messages call it."""


class Content(io.RawIOBase):
    """A file's bytes, decompressed. Damage and decompression bombs are errors."""

    def __init__(self, path: Path, stored: BinaryIO, stream: BinaryIO) -> None:
        self.path, self.compressed = path, stream is not stored
        self._stored, self._stream = stored, stream
        self._size = max(1, path.stat().st_size)
        self._expanded = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any, /) -> int:
        try:
            data = self._stream.read(len(buffer))
        except Exception as error:  # every codec has a class of its own
            raise UserError(f"it is damaged or cut short ({error}).") from None
        self._expanded += len(data)
        check_expansion(self._stored.tell(), self._expanded)
        buffer[: len(data)] = data
        return len(data)

    def progress(self) -> float:
        """The share of the file that has been read."""
        return min(1.0, self._stored.tell() / self._size)


def check_expansion(stored: int, expanded: int) -> None:
    if expanded > max(EXPANDED_BYTES, EXPANSION * stored):
        raise UserError(f"it expands over {EXPANSION:,} times. If it really is a log, decompress it first.")


@contextmanager
def naming(file: LogFile) -> Iterator[None]:
    """Puts the file's name before any error in reading it."""
    try:
        yield
    except UserError as error:
        raise UserError(f"{file.name}: {error}") from None
    except OSError as error:
        raise UserError(f"{file.name}: {error.strerror or error}.") from None


@contextmanager
def open_content(path: Path) -> Iterator[Content]:
    with path.open("rb") as stored, xopen(stored, "rb", threads=0) as stream:
        yield Content(path, stored, stream)


@contextmanager
def log_files(paths: Iterable[Path]) -> Iterator[list[LogFile]]:
    """The files named, a folder's by name. `-` and pipes are copied aside, since a log is read more than once."""
    with TemporaryDirectory(prefix="adtide-") as scratch:
        files: list[LogFile] = []
        for number, path in enumerate(paths):
            copy = Path(scratch, str(number))
            if str(path) == "-":
                files.append(_copied(sys.stdin.buffer, LogFile(copy, "standard input")))
            elif path.is_dir():
                files += _in_folder(path)
            elif path.is_fifo() or path.is_char_device():
                with path.open("rb") as pipe:
                    files.append(_copied(pipe, LogFile(copy, str(path))))
            else:
                files.append(LogFile(path, str(path)))
        yield files


def _copied(pipe: BinaryIO, file: LogFile) -> LogFile:
    with naming(file), file.path.open("wb") as copy:
        shutil.copyfileobj(pipe, copy)
    return file


def _in_folder(folder: Path) -> list[LogFile]:
    files = [
        LogFile(path, str(path))
        for path in sorted(folder.rglob("*"))
        if path.is_file() and not any(map(_NOT_A_LOG.search, path.relative_to(folder).parts))
    ]
    if not files:
        raise UserError(f"{folder}: the folder holds no log.")
    return files
