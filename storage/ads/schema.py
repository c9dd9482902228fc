"""The ads learner's tables."""

import sqlalchemy as sa

from storage.schema import SERIAL, clustered, key, metadata, required


def _number(name: str) -> sa.Column[int]:
    return sa.Column(name, SERIAL, primary_key=True, autoincrement=False)


rows = sa.Table(
    "ad_rows", metadata, _number("key"), required("revision", sa.BigInteger), required("data", sa.LargeBinary)
)

changes = sa.Table("ad_changes", metadata, _number("revision"), sa.Column("keys", sa.LargeBinary))

samples = sa.Table(
    "ad_samples",
    metadata,
    _number("slot"),
    required("batch", sa.BigInteger),
    sa.Column("user", sa.Text),
    required("query", sa.Text),
    required("ad", sa.Text),
    required("count", sa.BigInteger),
    sa.Index("ad_samples_by_batch", "batch"),
)

answers = clustered(
    "ad_answers",
    key("user"),
    key("query"),
    sa.Column("asked", sa.Double),
    sa.Column("ads", sa.LargeBinary),
    sa.Index("ad_answers_by_asked", "asked"),
)
