"""Looking for a user in every value of every table, whatever its encoding."""

import struct

import sqlalchemy as sa
from lz4.frame import LZ4FrameDecompressor

from models.fingerprints import fingerprint

_LZ4 = b"\x04\x22\x4d\x18"  # starts each buffer of a stored frame


def traces(db, user):
    """The tables that hold the user's id or its fingerprint, but for the list of the forgotten."""
    marks = user.encode(), str(fingerprint(user)).encode(), struct.pack("<q", fingerprint(user))
    with db.read() as conn:
        return {
            table
            for table in set(sa.inspect(conn).get_table_names()) - {"forgotten"}
            for row in conn.exec_driver_sql(f"SELECT * FROM {table}").all()
            for value in map(_plain, row)
            if any(mark in value for mark in marks)
        }


def _plain(value):
    if not isinstance(value, bytes):
        return str(value).encode()
    buffers = value.split(_LZ4)[1:] if value.startswith(b"ARROW1") else []
    return b"".join([value, *(LZ4FrameDecompressor().decompress(_LZ4 + buffer) for buffer in buffers)])
