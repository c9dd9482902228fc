"""The ads learner's tables."""

import sqlalchemy as sa
from alembic import op

from storage.schema import KEY, SERIAL

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "ad_rows",
        sa.Column("key", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "ad_changes",
        sa.Column("revision", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("keys", sa.LargeBinary()),
    )
    op.create_table(
        "ad_samples",
        sa.Column("slot", SERIAL, primary_key=True, autoincrement=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("user", sa.Text()),
        sa.Column("query", sa.Text(), nullable=False),
        sa.Column("ad", sa.Text(), nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
    )
    op.create_index("ad_samples_by_batch", "ad_samples", ["batch"])
    op.create_table(
        "ad_answers",
        sa.Column("user", KEY, primary_key=True),
        sa.Column("query", KEY, primary_key=True),
        sa.Column("asked", sa.Double()),
        sa.Column("ads", sa.LargeBinary()),
        sqlite_with_rowid=False,
    )
    op.create_index("ad_answers_by_asked", "ad_answers", ["asked"])
