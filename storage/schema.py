"""The tables of the core. The learners' tables join the same `metadata`; the migrations create them all."""

import sqlalchemy as sa

metadata = sa.MetaData()

KEY = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
"""Text that sorts by code point on both databases."""

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
"""A 64-bit primary key, which SQLite uses as its row id."""


def key(name: str, kind: sa.types.TypeEngine[str] | type[sa.Integer] = KEY) -> sa.Column[object]:
    return sa.Column(name, kind, primary_key=True, autoincrement=False)


def required(name: str, kind: object) -> sa.Column[object]:
    return sa.Column(name, kind, nullable=False)  # type: ignore[arg-type]


def clustered(name: str, *parts: sa.schema.SchemaItem) -> sa.Table:
    """A table of small rows, which SQLite stores in the order of their key."""
    return sa.Table(name, metadata, *parts, sqlite_with_rowid=False)


state = sa.Table("state", metadata, key("name"), required("value", sa.Text))

leases = clustered(
    "leases", key("name"), required("holder", sa.Text), required("epoch", sa.BigInteger), required("expires", sa.Double)
)

offsets = clustered(
    "offsets",
    key("topic"),
    key("partition", sa.Integer),
    required("topic_id", sa.Text),
    required("next_offset", sa.BigInteger),
    required("lost", sa.BigInteger),
)

inbox = sa.Table(
    "inbox",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    sa.Column("topic", sa.Text),
    sa.Column("partition", sa.Integer),
    sa.Column("first_offset", sa.BigInteger),
    required("arrived", sa.Double),
    required("length", sa.Integer),
    required("bytes", sa.Integer),
    required("events", sa.LargeBinary),
    sqlite_autoincrement=True,
)

dead_letters = sa.Table(
    "dead_letters",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    required("refused", sa.Double),
    required("published", sa.Boolean),
    required("resent", sa.Boolean),
    required("topic", sa.Text),
    sa.Column("partition", sa.Integer),
    sa.Column("offset", sa.BigInteger),
    required("line", sa.BigInteger),
    required("cause", sa.Text),
    required("detail", sa.Text),
    sa.Column("key", sa.LargeBinary),
    sa.Column("value", sa.LargeBinary),
    sa.Index("dead_letters_by_published", "published", "id"),
    sqlite_autoincrement=True,
)

refusal_totals = clustered(
    "refusal_totals", key("topic"), key("partition", sa.Integer), key("cause"), required("count", sa.BigInteger)
)

sources = sa.Table(
    "sources",
    metadata,
    key("sha256"),
    required("length", sa.BigInteger),
    required("id", sa.Text),
    required("name", sa.Text),
)

source_rows = sa.Table(
    "source_rows", metadata, key("source"), key("block", sa.BigInteger), required("bits", sa.LargeBinary)
)

id_windows = sa.Table(
    "id_windows",
    metadata,
    sa.Column("batch", SERIAL, primary_key=True, autoincrement=False),
    required("uptime", sa.Double),
    required("hashes", sa.LargeBinary),
    required("entries", sa.LargeBinary),
)

waiting = sa.Table(
    "waiting",
    metadata,
    key("query_id"),
    key("number", sa.BigInteger),
    required("uptime", sa.Double),
    required("event", sa.LargeBinary),
    sa.Index("waiting_by_uptime", "uptime"),
)

queries = clustered(
    "graph_queries",
    key("query"),
    required("searches", sa.BigInteger),
    required("clicks", sa.BigInteger),
    sa.Column("fast", sa.Double),
    sa.Column("slow", sa.Double),
    sa.Column("searcher_1", sa.BigInteger),
    sa.Column("searcher_2", sa.BigInteger),
    sa.Column("searcher_3", sa.BigInteger),
    sa.Column("bid_on", sa.Boolean),
    sa.Column("competition", sa.Double),
    sa.Column("trend", sa.Double),
    required("seen", sa.Integer),  # the day, counted from 1970, on which the fold last changed the row
)

pairs = clustered("graph_pairs", key("word_a"), key("word_b"), required("searches", sa.BigInteger))

pair_news = sa.Table(
    "graph_pair_news",
    metadata,
    sa.Column("id", SERIAL, primary_key=True),
    required("part", sa.Integer),
    required("length", sa.Integer),
    required("pairs", sa.Text),  # JSON, so that the view `word_pairs` can read it
    sa.Index("graph_pair_news_by_part", "part"),
)

clicks = clustered(
    "graph_clicks",
    key("query"),
    key("ad"),
    required("clicks", sa.BigInteger),
    sa.Column("unranked", sa.BigInteger, nullable=False, server_default="0"),
)

clicked_ads = clustered("graph_ads", key("ad"))

journal = sa.Table(
    "journal",
    metadata,
    sa.Column("batch", SERIAL, primary_key=True, autoincrement=False),
    required("arrived", sa.Double),
    required("events_before", sa.BigInteger),
    required("bytes_before", sa.BigInteger),
    required("queries", sa.LargeBinary),
    required("events", sa.LargeBinary),
)

cursors = clustered("cursors", key("learner"), required("batch", sa.BigInteger))

catalogue = sa.Table(
    "catalogue",
    metadata,
    key("ad"),
    required("revision", sa.BigInteger),
    required("status", sa.Text),
    required("text", sa.Text),
    required("keywords", sa.JSON),
    sa.Index("catalogue_by_revision", "revision"),
)

seeds = clustered("seeds", key("seed"))

due = clustered(
    "due",
    key("topic"),
    key("key"),
    required("urgency", sa.Integer),
    required("since", sa.Double),
    required("marks", sa.Integer),
    sa.Index("due_in_order", "topic", "urgency", "since"),
)

published = clustered("published", key("topic"), key("key"))

snapshots = sa.Table(
    "snapshots",
    metadata,
    key("name"),
    key("version", sa.BigInteger),
    required("created", sa.Double),
    required("bytes", sa.BigInteger),
    sa.Column("checksum", sa.Text),
    required("meta", sa.Text),
)

snapshot_chunks = sa.Table(
    "snapshot_chunks",
    metadata,
    key("name"),
    key("version", sa.BigInteger),
    key("number", sa.Integer),
    required("data", sa.LargeBinary),
)

forgotten = clustered("forgotten", key("fingerprint", sa.BigInteger))
