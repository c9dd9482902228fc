"""`adtide forget`: a user out of the database, the models and `user-rankings`."""

from typing import NamedTuple

from models.answers import split_user_key, user_key
from storage import ads, erasure, offsets, outbox
from storage.database import Database
from streams.options import Topic


class Forgotten(NamedTuple):
    had_clicks: bool
    withdrawing: int
    """The rankings that now wait for the worker to withdraw them."""


def forget(db: Database, user: str) -> Forgotten:
    erasure.erase(db, user)
    with erasure.forgetting(db, user) as conn:
        had_clicks = ads.erase(conn, user)
        keys = outbox.keys_from(conn, Topic.USER_RANKINGS, user_key(user, ""))
        keys = [key for key in keys if split_user_key(key)[0] == user]
        if offsets.binding(conn) == offsets.Binding():  # no worker has published anything
            outbox.unmark(conn, Topic.USER_RANKINGS, keys)
            return Forgotten(had_clicks, 0)
        outbox.mark(conn, Topic.USER_RANKINGS, keys)
    return Forgotten(had_clicks, len(keys))
