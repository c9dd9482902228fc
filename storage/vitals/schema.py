"""The tables of heartbeats and samples."""

import sqlalchemy as sa

from storage.schema import key, metadata, required

workers = sa.Table(
    "workers",
    metadata,
    key("name"),
    required("roles", sa.JSON),
    required("started", sa.Double),
    required("seen", sa.Double),
    required("memory", sa.BigInteger),
)

samples = sa.Table("samples", metadata, key("second", sa.BigInteger), required("sample", sa.LargeBinary))
