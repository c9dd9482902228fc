"""Takes a user out of all that the ads learner keeps."""

from typing import Any

import sqlalchemy as sa
from numpy.typing import NDArray

from storage import forgotten, snapshots
from storage.ads import schema
from storage.ads.versions import SNAPSHOT


def erase(conn: sa.Connection, user: str) -> bool:
    """Their history, their sampled clicks, their recent queries, and their vector in every version of the cLSTM.

    Running learners and rankers see `forgotten.revision` rise, and drop what they hold. Says if they had a history.
    """
    from models.ads.histories import history_keys
    from models.clstm.model import Clstm

    def without_user(arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]] | None:
        model = Clstm.from_arrays(arrays)
        if user not in model.users:
            return None
        model.forget(user)
        return model.to_arrays()

    forgotten.add(conn, user)
    had_history = conn.execute(schema.rows.delete().filter_by(key=int(history_keys([user])[0]))).rowcount > 0
    for table in (schema.samples, schema.answers):
        conn.execute(table.delete().filter_by(user=user))
    snapshots.rewrite(conn, SNAPSHOT, without_user)
    return had_history
