"""The keywords learner's tables. Both follow from the graph, and can be rebuilt from it."""

import sqlalchemy as sa

from storage.schema import clustered, key, metadata, required

postings = clustered(
    "keyword_postings", key("word"), key("tier", sa.Integer), key("query"), required("length", sa.Integer)
)

terms = sa.Table(
    "keyword_terms",
    metadata,
    key("term"),
    required("queries", sa.BigInteger),
    required("stop", sa.Boolean),
    required("shown", sa.Boolean),
    required("topics", sa.LargeBinary),
    required("profile", sa.LargeBinary),
)
