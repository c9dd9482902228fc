"""The one memory budget, shared out among the caches."""

from typing import Any

from models.ads.options import AdsOptions
from models.keywords.options import KeywordOptions
from streams.options import StreamOptions

DEFAULT_MB = 2_048
LEAST_MB = 1_400

_FIXED_MB = 1_300  # the libraries in six processes, the cLSTM, and a batch in each stage
_CACHES_AT_DEFAULT = {
    "stream": {"window_ids": StreamOptions.window_ids},
    "ads": {"cache_mb": AdsOptions.cache_mb},
    "keywords": {"max_queries": KeywordOptions.max_queries},
}
_MOST_SHARE = 16


def with_caches(given: dict[str, Any]) -> dict[str, Any]:
    """Raw settings, with a size for each cache that they do not size themselves."""
    if not (budget := str(given.get("memory_mb"))).isdecimal():
        return given
    share = min((max(int(budget), LEAST_MB) - _FIXED_MB) / (DEFAULT_MB - _FIXED_MB), _MOST_SHARE)
    return given | {
        table: {name: int(size * share) for name, size in sizes.items()} | own
        for table, sizes in _CACHES_AT_DEFAULT.items()
        if isinstance(own := given.get(table, {}), dict)
    }
