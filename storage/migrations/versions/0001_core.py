"""The core's tables, and the analysts' views."""

import sqlalchemy as sa
from alembic import op

from storage.schema import KEY, SERIAL

revision = "0001"
down_revision = None

_VIEWS = {
    "query_volumes": "SELECT query, searches FROM graph_queries WHERE searches > 0",
    "query_clicks": "SELECT query, ad, clicks FROM graph_clicks",
    "word_pairs": "SELECT word_a, word_b, searches FROM graph_pairs",
}


def upgrade() -> None:
    op.create_table(
        "catalogue",
        sa.Column("ad", KEY, nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=False),
        sa.Column("keywords", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("ad"),
    )
    op.create_index("catalogue_by_revision", "catalogue", ["revision"])
    op.create_table(
        "cursors",
        sa.Column("learner", KEY, nullable=False),
        sa.Column("batch", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("learner"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "dead_letters",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("refused", sa.Double(), nullable=False),
        sa.Column("published", sa.Boolean(), nullable=False),
        sa.Column("resent", sa.Boolean(), nullable=False),
        sa.Column("topic", sa.Text(), nullable=False),
        sa.Column("partition", sa.Integer()),
        sa.Column("offset", sa.BigInteger()),
        sa.Column("line", sa.BigInteger(), nullable=False),
        sa.Column("cause", sa.Text(), nullable=False),
        sa.Column("detail", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("value", sa.LargeBinary()),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("dead_letters_by_published", "dead_letters", ["published", "id"])
    op.create_table(
        "due",
        sa.Column("topic", KEY, nullable=False),
        sa.Column("key", KEY, nullable=False),
        sa.Column("urgency", sa.Integer(), nullable=False),
        sa.Column("since", sa.Double(), nullable=False),
        sa.Column("marks", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("topic", "key"),
        sqlite_with_rowid=False,
    )
    op.create_index("due_in_order", "due", ["topic", "urgency", "since"])
    op.create_table(
        "forgotten",
        sa.Column("fingerprint", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.PrimaryKeyConstraint("fingerprint"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "graph_ads", sa.Column("ad", KEY, nullable=False), sa.PrimaryKeyConstraint("ad"), sqlite_with_rowid=False
    )
    op.create_table(
        "graph_clicks",
        sa.Column("query", KEY, nullable=False),
        sa.Column("ad", KEY, nullable=False),
        sa.Column("clicks", sa.BigInteger(), nullable=False),
        sa.Column("unranked", sa.BigInteger(), server_default="0", nullable=False),
        sa.PrimaryKeyConstraint("query", "ad"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "graph_pairs",
        sa.Column("word_a", KEY, nullable=False),
        sa.Column("word_b", KEY, nullable=False),
        sa.Column("searches", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("word_a", "word_b"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "graph_queries",
        sa.Column("query", KEY, nullable=False),
        sa.Column("searches", sa.BigInteger(), nullable=False),
        sa.Column("clicks", sa.BigInteger(), nullable=False),
        sa.Column("fast", sa.Double()),
        sa.Column("slow", sa.Double()),
        sa.Column("searcher_1", sa.BigInteger()),
        sa.Column("searcher_2", sa.BigInteger()),
        sa.Column("searcher_3", sa.BigInteger()),
        sa.Column("bid_on", sa.Boolean()),
        sa.Column("competition", sa.Double()),
        sa.Column("trend", sa.Double()),
        sa.Column("seen", sa.Integer(), nullable=False),
        sa.PrimaryKeyConstraint("query"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "id_windows",
        sa.Column("batch", SERIAL, autoincrement=False, nullable=False),
        sa.Column("uptime", sa.Double(), nullable=False),
        sa.Column("hashes", sa.LargeBinary(), nullable=False),
        sa.Column("entries", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("batch"),
    )
    op.create_table(
        "inbox",
        sa.Column("id", SERIAL, nullable=False),
        sa.Column("topic", sa.Text()),
        sa.Column("partition", sa.Integer()),
        sa.Column("first_offset", sa.BigInteger()),
        sa.Column("arrived", sa.Double(), nullable=False),
        sa.Column("length", sa.Integer(), nullable=False),
        sa.Column("bytes", sa.Integer(), nullable=False),
        sa.Column("events", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "journal",
        sa.Column("batch", SERIAL, autoincrement=False, nullable=False),
        sa.Column("arrived", sa.Double(), nullable=False),
        sa.Column("folded", sa.Double(), nullable=False),
        sa.Column("events_before", sa.BigInteger(), nullable=False),
        sa.Column("bytes_before", sa.BigInteger(), nullable=False),
        sa.Column("queries", sa.LargeBinary(), nullable=False),
        sa.Column("events", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("batch"),
    )
    op.create_table(
        "leases",
        sa.Column("name", KEY, nullable=False),
        sa.Column("holder", sa.Text(), nullable=False),
        sa.Column("epoch", sa.BigInteger(), nullable=False),
        sa.Column("expires", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "offsets",
        sa.Column("topic", KEY, nullable=False),
        sa.Column("partition", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("topic_id", sa.Text(), nullable=False),
        sa.Column("next_offset", sa.BigInteger(), nullable=False),
        sa.Column("lost", sa.BigInteger(), nullable=False),
        sa.Column("moved", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("topic", "partition"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "published",
        sa.Column("topic", KEY, nullable=False),
        sa.Column("key", KEY, nullable=False),
        sa.Column("sent", sa.Double(), nullable=False),
        sa.PrimaryKeyConstraint("topic", "key"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "refusal_totals",
        sa.Column("topic", KEY, nullable=False),
        sa.Column("partition", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("cause", KEY, nullable=False),
        sa.Column("count", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("topic", "partition", "cause"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "seeds", sa.Column("seed", KEY, nullable=False), sa.PrimaryKeyConstraint("seed"), sqlite_with_rowid=False
    )
    op.create_table(
        "snapshot_chunks",
        sa.Column("name", KEY, nullable=False),
        sa.Column("version", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name", "version", "number"),
    )
    op.create_table(
        "snapshots",
        sa.Column("name", KEY, nullable=False),
        sa.Column("version", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("created", sa.Double(), nullable=False),
        sa.Column("bytes", sa.BigInteger(), nullable=False),
        sa.Column("checksum", sa.Text()),
        sa.Column("meta", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name", "version"),
    )
    op.create_table(
        "source_rows",
        sa.Column("source", KEY, nullable=False),
        sa.Column("block", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("bits", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("source", "block"),
    )
    op.create_table(
        "sources",
        sa.Column("sha256", KEY, nullable=False),
        sa.Column("length", sa.BigInteger(), nullable=False),
        sa.Column("id", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("sha256"),
    )
    op.create_table(
        "state",
        sa.Column("name", KEY, nullable=False),
        sa.Column("value", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "waiting",
        sa.Column("query_id", KEY, nullable=False),
        sa.Column("number", sa.BigInteger(), autoincrement=False, nullable=False),
        sa.Column("uptime", sa.Double(), nullable=False),
        sa.Column("event", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("query_id", "number"),
    )
    op.create_index("waiting_by_uptime", "waiting", ["uptime"])
    for name, rows in _VIEWS.items():
        op.execute(f"CREATE VIEW {name} AS {rows}")
    if op.get_bind().dialect.name == "postgresql":
        # Room on each page lets a count change without touching the index.
        for table in ("graph_queries", "graph_pairs", "graph_clicks"):
            op.execute(f"ALTER TABLE {table} SET (fillfactor = 80)")
        # These are compressed already, or would not shrink.
        for table, column in (
            ("inbox", "events"),
            ("journal", "events"),
            ("journal", "queries"),
            ("id_windows", "hashes"),
            ("id_windows", "entries"),
            ("snapshot_chunks", "data"),
        ):
            op.execute(f"ALTER TABLE {table} ALTER {column} SET STORAGE EXTERNAL")
