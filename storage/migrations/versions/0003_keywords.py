"""The keywords learner's tables."""

import sqlalchemy as sa
from alembic import op

from storage.schema import KEY

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "keyword_postings",
        sa.Column("word", KEY, nullable=False),
        sa.Column("tier", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("query", KEY, nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("word", "tier", "query"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "keyword_terms",
        sa.Column("term", KEY, nullable=False),
        sa.Column("queries", sa.BigInteger(), nullable=False),
        sa.Column("stop", sa.Boolean(), nullable=False),
        sa.Column("shown", sa.Boolean(), nullable=False),
        sa.Column("topics", sa.LargeBinary(), nullable=False),
        sa.Column("profile", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("term"),
    )
