"""Which keys of `rankings` and `user-rankings` exist, and when each is due."""

import time
from collections.abc import Iterable

import polars as pl
from msgspec.structs import replace

from models.ads.options import AdsOptions
from models.ads.traffic import clicks_of
from models.answers import DEFAULT
from models.events import IS_CLICK
from storage import outbox
from storage.ads import answers
from storage.ads.answers import ANYONE, KEY
from storage.ads.reports import Progress
from storage.database import Connection
from storage.outbox import Urgency
from streams.options import Topic

_QUERIES_PER_USER = 5
_USER_KEYS_PER_STEP = 500
_REFRESH_PAGE = 2_000
_QUIET_SECONDS = 3.0
_LONGEST_OUTDATED = 600.0


def mark(conn: Connection, keys: pl.DataFrame, urgency: Urgency, since: float | None = None) -> None:
    """Takes `user` and `query`."""
    shared = pl.col("user") == ANYONE
    personal = keys.remove(shared).select(pl.concat_str(KEY, separator="\t")).to_series()
    for topic, marked in ((Topic.RANKINGS, keys.filter(shared)["query"]), (Topic.USER_RANKINGS, personal)):
        if len(marked):
            outbox.mark(conn, topic, marked, urgency, since)


def shared_keys(queries: Iterable[str]) -> pl.DataFrame:
    """The keys of these queries' rankings, and of the default one."""
    return pl.DataFrame({"query": [*queries, DEFAULT]}).select(user=pl.lit(ANYONE), query="query")


def mark_events(conn: Connection, events: pl.DataFrame, arrived: float) -> None:
    """Takes what `traffic.timed` gives."""
    for backfill, urgency in ((False, Urgency.LIVE), (True, Urgency.HISTORY)):
        if len(clicked := clicks_of(events).filter(backfill=backfill)["query"]):
            mark(conn, shared_keys(clicked.unique()), urgency, arrived)
    live = events.filter("fresh", ~pl.col("backfill"), pl.col("user").is_not_null())
    if live.height:
        _mark_users(conn, live, arrived)


def _mark_users(conn: Connection, events: pl.DataFrame, arrived: float) -> None:
    """A click makes a user active, and then their searches count too. Under load, the latest clicks come first."""
    asked = events.with_row_index("order").group_by(KEY).agg(pl.col("order").max(), clicked=IS_CLICK.any())
    asked = asked.sort("clicked", "order").tail(_USER_KEYS_PER_STEP)
    held, clickers = answers.of_users(conn, asked["user"]), asked.filter("clicked")["user"]
    asked = asked.filter(pl.col("user").is_in(pl.concat([held["user"], clickers]).implode()))
    asked = asked.with_columns(asked=time.time() + pl.col("order").rank() * 1e-6)
    keys = pl.concat([asked, held.join(asked, on=KEY, how="anti")], how="diagonal")
    surplus = pl.col("asked").rank("ordinal", descending=True).over("user") > _QUERIES_PER_USER
    new, gone, keys = pl.col("clicked").is_not_null(), keys.filter(surplus), keys.remove(surplus)
    answers.keep(conn, keys.filter(new).select(*KEY, "asked"))
    answers.drop(conn, gone)
    mark(conn, keys.filter("clicked"), Urgency.LIVE, arrived)
    others = keys.remove(pl.col("clicked")).filter(new | pl.col("user").is_in(clickers.implode()))
    mark(conn, pl.concat([others, gone.join(held, on=KEY, how="semi")]), Urgency.REFRESH)


def expired(conn: Connection, options: AdsOptions) -> pl.DataFrame:
    return answers.expired(conn, time.time() - options.user_ranking_hours * 3600, options.max_user_rankings)


class Refresh:
    """Sends every ranking again, a page at a time, since a click moves more rankings than its own.

    It starts when the model or the catalogue changes, when events have paused for as long as the last one took, and
    otherwise every ten minutes.
    """

    def __init__(self) -> None:
        self._started = self._changed = time.monotonic()
        self._took = 0.0
        self._urgent = False

    def note_change(self, *, urgent: bool = False) -> None:
        self._changed, self._urgent = time.monotonic(), self._urgent or urgent

    def is_due(self, conn: Connection, progress: Progress, model: int | None) -> bool:
        now = time.monotonic()
        quiet = now > min(self._changed + max(_QUIET_SECONDS, self._took), self._started + _LONGEST_OUTDATED)
        wanted = progress.refreshed_to or model != progress.model or (progress.outdated and (quiet or self._urgent))
        topic = Topic.RANKINGS if (progress.refreshed_to or answers.START)[0] == ANYONE else Topic.USER_RANKINGS
        return bool(wanted) and outbox.next_due(conn, topic, Urgency.REFRESH, _REFRESH_PAGE).height < _REFRESH_PAGE

    def advance(self, conn: Connection, progress: Progress, model: int | None) -> Progress:
        if progress.refreshed_to is None:
            self._started, self._urgent = time.monotonic(), False
            progress = replace(progress, outdated=False, model=model)
        page = answers.following(conn, progress.refreshed_to or answers.START, _REFRESH_PAGE)
        mark(conn, page, Urgency.REFRESH)
        self._took = time.monotonic() - self._started
        return replace(progress, refreshed_to=page.row(-1) if page.height == _REFRESH_PAGE else None)
