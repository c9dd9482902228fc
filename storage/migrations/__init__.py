"""Alembic migrations. A revision's id is the number that its file's name starts with."""

import pkgutil
from pathlib import Path

import sqlalchemy as sa

from models.errors import UserError

VERSION_TABLE = "adtide_version"
_FOLDER = Path(__file__).parent
_KNOWN = sorted(module.name.partition("_")[0] for module in pkgutil.iter_modules([str(_FOLDER / "versions")]))
HEAD = _KNOWN[-1]


def revision(conn: sa.Connection) -> str | None:
    """The database's revision, without the half second that importing Alembic takes."""
    if not sa.inspect(conn).has_table(VERSION_TABLE):
        return None
    found: str | None = conn.scalar(sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE)))
    if found is not None and found not in _KNOWN:
        raise UserError(f"The database is in format {found}, from a newer adtide; this one reads up to {HEAD}.")
    return found


def upgrade(conn: sa.Connection) -> None:
    from alembic import command
    from alembic.config import Config

    if conn.dialect.name == "postgresql":
        if (encoding := conn.scalar(sa.text("SHOW server_encoding"))) != "UTF8":
            raise UserError(f"The database's encoding is {encoding}. Queries come in every script: it must be UTF8.")
        # Workers that start together take turns, however long a migration is.
        conn.exec_driver_sql("SET LOCAL lock_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0")
        conn.exec_driver_sql("SELECT pg_advisory_xact_lock(hashtext('adtide migration'))")
    config = Config(attributes={"connection": conn})
    config.set_main_option("script_location", str(_FOLDER).replace("%", "%%"))
    command.upgrade(config, "head")
