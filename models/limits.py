"""The limits on one event. An event past any of them is refused alone."""

# A user, a query and an ad together must fit one PostgreSQL index row, which ends at 2,704 bytes.
QUERY_BYTES = 1_500
AD_BYTES = 512
ID_BYTES = 256

QUERY_WORDS = 128
SHOWN = 1_000
COUNT = 1_000_000_000
JSON_DEPTH = 256
LINE_BYTES = 1 << 20
RECORD_BYTES = 16 << 20
AD_TEXT_BYTES = 64 << 10
AD_KEYWORDS = 20_000
