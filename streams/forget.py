"""`adtide forget`: a user out of the database, the models and `user-rankings`."""

from models.answers import split_user_key, user_key
from storage import ads, erasure, offsets, outbox
from storage.database import Database
from streams.options import Topic


def forget(db: Database, user: str) -> int:
    """Returns how many of the user's rankings now wait for the worker to withdraw them."""
    erasure.erase(db, user)
    with erasure.forgetting(db, user) as conn:
        ads.erase(conn, user)
        keys = outbox.keys_from(conn, Topic.USER_RANKINGS, user_key(user, ""))
        keys = [key for key in keys if split_user_key(key)[0] == user]
        if offsets.binding(conn) == offsets.Binding():  # no worker has published anything
            outbox.unmark(conn, Topic.USER_RANKINGS, keys)
            return 0
        outbox.mark(conn, Topic.USER_RANKINGS, keys)
    return len(keys)
