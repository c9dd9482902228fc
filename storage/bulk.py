"""Whole frames into and out of tables, with as few statements as each database allows."""

import io
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import msgspec
import polars as pl
import sqlalchemy as sa

from storage.dialects import is_sqlite

if TYPE_CHECKING:
    from storage.database import Database

ADD = "{old} + {new}"
KEEP = "{old}"
LEAST = "CASE WHEN {old} <= {new} THEN {old} ELSE {new} END"

_DTYPES: dict[type, pl.DataType] = {
    str: pl.String(),
    int: pl.Int64(),
    float: pl.Float64(),
    bool: pl.Boolean(),
    bytes: pl.Binary(),
}
_ARRAYS = {str: "text[]", int: "int8[]", float: "float8[]", bool: "bool[]", bytes: "bytea[]"}
_SQLITE_ROWS = 250
_POSTGRESQL_ROWS = 20_000  # keeps a statement far inside its time-out


def upsert(
    conn: sa.Connection,
    table: sa.Table,
    rows: pl.DataFrame,
    merge: Mapping[str, str] | None = None,
    absent: pl.Series | None = None,
) -> None:
    """Inserts rows whose keys are distinct. Where a key exists, each column is replaced, or merged as `merge` says.

    PostgreSQL inserts faster the rows that are known to be `absent`.
    """
    if rows.is_empty():
        return
    keys = [column.name for column in table.primary_key]
    rules = {name: (merge or {}).get(name, "{new}") for name in rows.columns if name not in keys}
    changes = ", ".join(
        f'"{name}" = ' + rule.format(old=f'"{table.name}"."{name}"', new=f'excluded."{name}"')
        for name, rule in rules.items()
    )
    head = f'INSERT INTO "{table.name}" ({_names(rows.columns)})'
    tail = f"ON CONFLICT ({_names(keys)}) DO " + (f"UPDATE SET {changes}" if changes else "NOTHING")
    # Sorted, since neighbouring keys share pages, and one order of locking cannot deadlock.
    if not is_sqlite(conn):
        endings = {tail: rows} if absent is None else {"": rows.filter(absent), tail: rows.filter(~absent)}
        for ending, some in endings.items():
            for part in some.sort(keys).iter_slices(_POSTGRESQL_ROWS):
                conn.exec_driver_sql(f"{head} SELECT * FROM {_unnest(table, part)} {ending}", _arrays(part))
        return
    marks = f"({','.join('?' * rows.width)})"
    values: list[Any] = [None] * (rows.height * rows.width)
    for place, column in enumerate(rows.sort(keys)):
        values[place :: rows.width] = column.to_list()
    start = 0
    for height in (_SQLITE_ROWS, 1):  # two texts in all, so that both stay prepared
        width = height * rows.width
        groups = [tuple(values[at : at + width]) for at in range(start, len(values) - width + 1, width)]
        if groups:
            conn.exec_driver_sql(f"{head} VALUES {','.join([marks] * height)} {tail}", groups)
        start += len(groups) * width


def fetch(conn: sa.Connection, table: sa.Table, keys: pl.DataFrame, columns: Sequence[str] = ()) -> pl.DataFrame:
    """The rows that match one of `keys`, which are distinct and hold the leading columns of an index."""
    wanted = [table.c[name] for name in columns] or list(table.c)
    names = ", ".join(f't."{column.name}"' for column in wanted)
    if is_sqlite(conn):
        sql = f'SELECT {names} FROM json_each(?) k CROSS JOIN "{table.name}" t WHERE {_matches(conn, keys)}'
    else:
        # OFFSET 0 keeps the planner to the index, however stale its statistics of a growing table are.
        rows = f'SELECT * FROM "{table.name}" t WHERE {_matches(conn, keys)} OFFSET 0'
        sql = f"SELECT {names} FROM {_unnest(table, keys)} CROSS JOIN LATERAL ({rows}) t"
    found: list[Any] = []
    for parameters in _key_parameters(conn, keys):
        result = conn.exec_driver_sql(sql, parameters)
        found += result.cursor.fetchall()
        result.close()
    return _frame(found, wanted)


def delete(conn: sa.Connection, table: sa.Table, keys: pl.DataFrame) -> None:
    """Deletes the rows that `fetch` would find."""
    if keys.is_empty():
        return
    head = f'DELETE FROM "{table.name}" WHERE ({_names(keys.columns)})'
    if is_sqlite(conn):  # for an IN, it would search by the first column alone, and scan the rest
        conn.exec_driver_sql(f"{head} = ({','.join('?' * keys.width)})", keys.rows())
        return
    for parameters in _key_parameters(conn, keys):
        conn.exec_driver_sql(f"{head} IN (SELECT * FROM {_unnest(table, keys)})", parameters)


def select(conn: sa.Connection, statement: sa.Select[Any]) -> pl.DataFrame:
    """The result of any SELECT of plain columns."""
    with conn.execute(statement) as result:
        return _frame(result.cursor.fetchall(), list(statement.selected_columns))


def scan(db: "Database", table: sa.Table, columns: Sequence[str] = (), rows: int = 50_000) -> Iterator[pl.DataFrame]:
    """The whole table in key order, with its key columns. Each slice is read in a transaction of its own."""
    keys = list(table.primary_key)
    wanted = dict.fromkeys([*keys, *([table.c[name] for name in columns] or table.c)])
    page = first = sa.select(*wanted).order_by(*keys).limit(rows)
    while True:
        with db.read() as conn:
            part = select(conn, page)
        if part.is_empty():
            return
        yield part
        page = first.where(sa.tuple_(*keys) > part.row(-1)[: len(keys)])


def pack(frame: pl.DataFrame) -> bytes:
    """A frame as one value: compressed Arrow IPC."""
    buffer = io.BytesIO()
    frame.rechunk().write_ipc(buffer, compression="lz4")
    return buffer.getvalue()


def unpack(data: bytes) -> pl.DataFrame:
    return pl.read_ipc(data)


def _frame(rows: Sequence[Sequence[Any]], columns: Sequence[sa.ColumnElement[Any]]) -> pl.DataFrame:
    values = zip(*rows, strict=True) if rows else [()] * len(columns)
    typed = ((column.name, _DTYPES[column.type.python_type]) for column in columns)
    return pl.DataFrame(
        [pl.Series(name, found, dtype, strict=False) for (name, dtype), found in zip(typed, values, strict=True)]
    )


def _names(names: Sequence[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)


def _key_values(conn: sa.Connection, keys: pl.DataFrame) -> list[str]:
    if not is_sqlite(conn):
        return [f'k."{name}"' for name in keys.columns]
    return ["k.value"] if keys.width == 1 else [f"json_extract(k.value, '$[{at}]')" for at in range(keys.width)]


def _matches(conn: sa.Connection, keys: pl.DataFrame) -> str:
    pairs = zip(keys.columns, _key_values(conn, keys), strict=True)
    return " AND ".join(f't."{name}" = {value}' for name, value in pairs)


def _key_parameters(conn: sa.Connection, keys: pl.DataFrame) -> Iterator[tuple[str, ...]]:
    # No stored key holds a NUL. PostgreSQL would refuse one, and SQLite would match the text before it.
    for column in keys:
        if column.dtype == pl.String and column.str.contains("\0", literal=True).any():
            keys = keys.filter(~pl.col(column.name).str.contains("\0", literal=True))
    for part in keys.iter_slices(_POSTGRESQL_ROWS):
        if is_sqlite(conn):
            yield (msgspec.json.encode(part.to_series().to_list() if part.width == 1 else part.rows()).decode(),)
        else:
            yield _arrays(part)


def _unnest(table: sa.Table, rows: pl.DataFrame) -> str:
    arrays = ", ".join(f"%s::{_ARRAYS[table.c[name].type.python_type]}" for name in rows.columns)
    return f"unnest({arrays}) k({_names(rows.columns)})"


def _arrays(rows: pl.DataFrame) -> tuple[str, ...]:
    """Each column as the text of a PostgreSQL array, which polars writes many times faster than the driver would."""

    def element(name: str, dtype: pl.DataType) -> pl.Expr:
        if dtype == pl.Binary:
            return pl.format('"\\\\x{}"', pl.col(name).bin.encode("hex"))
        if dtype == pl.String:
            return pl.format('"{}"', pl.col(name).str.replace_many(["\\", '"'], ["\\\\", '\\"']))
        return pl.col(name).cast(pl.String)

    texts = rows.select(
        element(name, dtype).fill_null("NULL").str.join(",").alias(name) for name, dtype in rows.schema.items()
    )
    return tuple(f"{{{text}}}" for text in texts.row(0))
