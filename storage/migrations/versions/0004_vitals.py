"""The workers' heartbeats, and the samples behind trends and charts."""

import sqlalchemy as sa
from alembic import op

from storage.schema import KEY

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "workers",
        sa.Column("name", KEY, nullable=False),
        sa.Column("roles", sa.JSON(), nullable=False),
        sa.Column("started", sa.Double(), nullable=False),
        sa.Column("seen", sa.Double(), nullable=False),
        sa.Column("memory", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "samples",
        sa.Column("second", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("sample", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("second"),
    )
