"""Named, versioned sets of arrays, stored as safetensors in small chunks. Nothing is pickled."""

import logging
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any, Generic, NamedTuple, TypeVar

import msgspec
import numpy as np
import numpy.typing as npt
import safetensors.numpy
import sqlalchemy as sa
from xxhash import xxh3_128_hexdigest

from storage.database import Database, DatabaseAwayError
from storage.leases import Lease
from storage.schema import snapshot_chunks, snapshots

log = logging.getLogger(__name__)

M = TypeVar("M")
Arrays = Mapping[str, npt.NDArray[Any]]

_CHUNK_BYTES = 4 << 20  # other writers get their turn between chunks


class Listed(NamedTuple, Generic[M]):
    version: int
    created: float
    bytes: int
    meta: M


class Snapshot(NamedTuple, Generic[M]):
    version: int
    meta: M
    arrays: dict[str, npt.NDArray[Any]]


def save(
    db: Database,
    lease: Lease | None,
    name: str,
    arrays: Arrays,
    meta: object,
    also: Callable[[sa.Connection, int], None] | None = None,
) -> int:
    """Stores the next version. It appears all at once, in one transaction with what `also(conn, version)` writes."""
    data = _encode(arrays)
    with db.write(lease) as conn:
        version = (conn.scalar(sa.select(sa.func.max(snapshots.c.version)).where(snapshots.c.name == name)) or 0) + 1
        _delete_unfinished(conn, name)
        place = {"name": name, "version": version}
        described = {"created": time.time(), "bytes": len(data), "meta": msgspec.json.encode(meta).decode()}
        conn.execute(snapshots.insert(), place | described)
    for chunk in _chunks(data):
        with db.write(lease) as conn:
            conn.execute(snapshot_chunks.insert(), place | chunk)
    checksum = xxh3_128_hexdigest(data)
    with db.write(lease) as conn:
        if not conn.execute(snapshots.update().filter_by(**place).values(checksum=checksum)).rowcount:
            raise DatabaseAwayError(f"Snapshot {name} {version} was discarded while it was being stored.")
        if also:
            also(conn, version)
    return version


def load(db: Database, name: str, meta: type[M], version: int | None = None) -> Snapshot[M] | None:
    """The newest version, up to `version` if given, that is whole. A corrupt one is passed over with an error."""
    with db.read() as conn:
        for row in conn.execute(_finished(name)).all():
            if (version is None or row.version <= version) and (arrays := _arrays(conn, row)) is not None:
                return Snapshot(row.version, msgspec.json.decode(row.meta, type=meta), arrays)
    return None


def rewrite(conn: sa.Connection, name: str, change: Callable[[dict[str, npt.NDArray[Any]]], Arrays | None]) -> None:
    """Puts every version through `change`, which returns None to leave one alone. What cannot be read is deleted."""
    _delete_unfinished(conn, name)
    for row in conn.execute(_finished(name)).all():
        place = {"name": name, "version": row.version}
        if (arrays := _arrays(conn, row)) is None:
            _delete(conn, name, [row.version])
        elif (changed := change(arrays)) is not None:
            data = _encode(changed)
            conn.execute(snapshot_chunks.delete().filter_by(**place))
            conn.execute(snapshot_chunks.insert(), [place | chunk for chunk in _chunks(data)])
            conn.execute(
                snapshots.update().filter_by(**place).values(bytes=len(data), checksum=xxh3_128_hexdigest(data))
            )


def listed(conn: sa.Connection, name: str, meta: type[M]) -> list[Listed[M]]:
    """Newest first."""
    rows = conn.execute(_finished(name))
    return [Listed(row.version, row.created, row.bytes, msgspec.json.decode(row.meta, type=meta)) for row in rows]


def prune(conn: sa.Connection, name: str, keep: int) -> None:
    """Deletes all but the newest `keep` versions."""
    _delete(conn, name, [row.version for row in conn.execute(_finished(name)).all()[keep:]])


def _encode(arrays: Arrays) -> bytes:
    return safetensors.numpy.save({key: np.asarray(array, order="C") for key, array in arrays.items()})


def _chunks(data: bytes) -> Iterator[dict[str, object]]:
    for number, start in enumerate(range(0, len(data), _CHUNK_BYTES)):
        yield {"number": number, "data": data[start : start + _CHUNK_BYTES]}


def _arrays(conn: sa.Connection, row: sa.Row[Any]) -> dict[str, npt.NDArray[Any]] | None:
    chunks = sa.select(snapshot_chunks.c.data).filter_by(name=row.name, version=row.version).order_by("number")
    data = b"".join(conn.scalars(chunks))
    if xxh3_128_hexdigest(data) == row.checksum:
        return safetensors.numpy.load(data)
    log.error("Snapshot %s %d is corrupt, and is passed over.", row.name, row.version)
    return None


def _delete_unfinished(conn: sa.Connection, name: str) -> None:
    _delete(conn, name, conn.scalars(sa.select(snapshots.c.version).filter_by(name=name, checksum=None)).all())


def _finished(name: str) -> sa.Select[Any]:
    whole = snapshots.select().where(snapshots.c.name == name, snapshots.c.checksum.is_not(None))
    return whole.order_by(snapshots.c.version.desc())


def _delete(conn: sa.Connection, name: str, versions: Collection[int]) -> None:
    for table in (snapshot_chunks, snapshots) if versions else ():
        conn.execute(table.delete().where(table.c.name == name, table.c.version.in_(versions)))
