"""From what the user names to bytes: folders, standard input, pipes and compression."""

import lzma
import re
import shutil
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedReader
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import BinaryIO, NamedTuple, cast

from isal import igzip_lib
from xopen import xopen

from models.errors import UserError

if sys.version_info >= (3, 14):
    from compression.zstd import ZstdError
else:
    from backports.zstd import ZstdError

# Past this size, a file may not expand more than this many times. Logs expand 5 to 50 times.
EXPANDED_BYTES = 1 << 30
EXPANSION = 1_000

_DAMAGE: tuple[type[Exception], ...] = (OSError, EOFError, zlib.error, igzip_lib.IsalError, lzma.LZMAError, ZstdError)
_NOT_A_LOG = re.compile(r"^[._~]|readme|licen[cs]e|\.(md|pdf|html?)$|id_tokensid\.|^userid_profile\.", re.IGNORECASE)


class LogFile(NamedTuple):
    path: Path
    name: str
    """What messages call it."""


class Content(NamedTuple):
    """An open file."""

    stream: BufferedReader
    """Its bytes, decompressed."""
    stored: BinaryIO
    size: int

    def progress(self) -> float:
        """The share of the file that has been read. Stops a decompression bomb."""
        used = self.stored.tell()
        check_expansion(used, self.stream.tell())
        return min(1.0, used / max(self.size, 1))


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
    except _DAMAGE as error:
        reason = getattr(error, "strerror", None) or f"it is damaged or cut short ({error})"
        raise UserError(f"{file.name}: {reason}.") from None


@contextmanager
def open_content(path: Path) -> Iterator[Content]:
    with path.open("rb") as stored, xopen(stored, "rb", threads=0) as stream:
        yield Content(cast(BufferedReader, stream), stored, path.stat().st_size)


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
