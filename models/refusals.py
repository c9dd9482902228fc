"""Why an event is refused."""

from enum import StrEnum
from typing import NamedTuple


class Cause(StrEnum):
    """A small, fixed set, so that it can group dead letters and label a metric."""

    NO_VALUE = "no-value"
    BROKEN_JSON = "broken-json"
    NOT_UTF8 = "not-utf8"
    WRONG_TYPE = "wrong-type"
    MISSING_FIELD = "missing-field"
    BAD_COUNT = "bad-count"
    BAD_POSITION = "bad-position"
    BAD_TIME = "bad-time"
    BAD_ROW = "bad-row"
    NUL = "nul-character"
    TOO_LARGE = "too-large"
    NO_QUERY = "query-not-found"
    DATABASE = "refused-by-database"


class Refusal(NamedTuple):
    """One refused input. `at` is its place, from 0, among those handed in; `detail` holds none of its text."""

    at: int
    cause: Cause
    detail: str
