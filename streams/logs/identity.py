"""Which source a file is. The fold counts each row of a source once, so this decides what a second reading adds."""

import hashlib
import secrets
from enum import Enum, auto
from typing import NamedTuple

from models.errors import UserError
from storage import sources
from storage.database import Database
from storage.sources import Version
from streams.logs.files import LogFile, naming, open_content
from streams.logs.reader import AGAIN

_PIECE = 1 << 20
_ID_BYTES = 12


class Standing(Enum):
    NEW = auto()
    KNOWN = auto()
    GROWN = auto()
    AGAIN = auto()


class Source(NamedTuple):
    id: str
    standing: Standing
    known_as: str


def identify(database: Database, file: LogFile, *, again: bool = False) -> Source:
    """Registers the file, and tells whether it was seen before.

    A new source is named after its decompressed content, so machines that share no database still agree on it.
    """
    with database.read() as conn:
        known = sources.versions(conn)
    with naming(file):
        length, sha256, start = _measure(file, known)
        if again:
            source = Source(AGAIN + secrets.token_hex(_ID_BYTES), Standing.AGAIN, file.name)
        elif start is None:
            source = Source(sha256[: 2 * _ID_BYTES], Standing.NEW, file.name)
        elif start.length == length:
            source = Source(start.id, Standing.KNOWN, start.name)
        elif other := next((item for item in known if item.id == start.id and item.length > start.length), None):
            raise UserError(
                f"it starts with {start.name}, which has been counted, but goes on differently from {other.name}, "
                "which has too. Cut out its new rows and read those, or pass --again to count all of it."
            )
        else:
            source = Source(start.id, Standing.GROWN, start.name)
    with database.write() as conn:
        sources.register(conn, Version(source.id, length, sha256, file.name.encode(errors="replace").decode()))
    return source


def _measure(file: LogFile, known: list[Version]) -> tuple[int, str, Version | None]:
    """The content's length and hash, and the longest of the known versions that it starts with."""
    digest, length, start = hashlib.sha256(), 0, None
    with open_content(file.path) as content:
        for version in [*known, None]:
            while piece := content.read(min(_PIECE, version.length - length) if version else _PIECE):
                digest.update(piece)
                length += len(piece)
            if version and version.length and (version.length, version.sha256) == (length, digest.hexdigest()):
                start = version
    return length, digest.hexdigest(), start
