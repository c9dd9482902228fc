"""A block of JSON Lines to events, through the decoder that reads the topics."""

import re
from collections.abc import Sequence
from contextlib import suppress

import msgspec
import polars as pl

from streams.decode import decode_lines
from streams.logs import columns
from streams.logs.lines import TEXT, Block, RefusedRow
from streams.wire import LogLine

# What OpenSearch's bulk files put before each document, and what its exports put around each.
_BULK_ACTION = r'^\s*\{\s*"(index|create)"\s*:\s*\{[^{}]*\}\s*\}\s*$'
_EXPORTED = r'^\s*\{\s*"_(index|id|type|source)"\s*:'

_FIELDS = ("query", "user", "ts", "ad", "position", "shown", "count", "id", "query_id")
_MOST_NAMES, _LONGEST_NAME = 30, 60


def read(block: Block, fields: dict[str, str]) -> tuple[pl.DataFrame, Block]:
    """The events, each with its `line`; and the block, with its refusals. `fields` is what `--columns` says."""
    columns.check_roles(fields, _FIELDS)
    lines = block.lines.filter(~TEXT.str.contains(_BULK_ACTION))
    exported = pl.when(TEXT.str.contains(_EXPORTED)).then(TEXT).str.json_path_match("$._source")
    texts = lines.select(pl.coalesce(exported, TEXT).cast(pl.Binary)).to_series().to_list()
    events, kept, refusals = decode_lines(texts, LogLine, fields=fields)
    numbers = lines["line"].gather([refusal.at for refusal in refusals])
    refused = [
        RefusedRow(line, cause, detail, texts[at]) for line, (at, cause, detail) in zip(numbers, refusals, strict=True)
    ]
    return events.with_columns(line=lines["line"].gather(kept)), block._replace(refused=block.refused + refused)


def other_fields(lines: Sequence[str], fields: dict[str, str]) -> tuple[str, ...]:
    """The first few names in these lines that `read` passes over."""
    taken = {*LogLine.__struct_encode_fields__, *fields.values(), *(path.partition(".")[0] for path in fields.values())}
    names: dict[str, msgspec.Raw] = {}
    for line in lines:
        with suppress(msgspec.DecodeError, RecursionError):
            if not re.match(f"{_BULK_ACTION}|{_EXPORTED}", line):
                names |= msgspec.json.decode(line, type=dict[str, msgspec.Raw])
    return tuple(name[:_LONGEST_NAME] for name in names if name not in taken)[:_MOST_NAMES]
