"""The words of KDD Cup 2012's queries, which its rows name only by id."""

from pathlib import Path

import polars as pl

from models.errors import UserError
from streams.logs import numbers
from streams.logs.lines import TEXT, blocks

WORDS_FILE = "queryid_tokensid.txt"


def query_words(training: Path) -> pl.DataFrame:
    """`id` and `query`, sorted by id, from the file beside the training file."""
    path = min(training.parent.glob(f"{WORDS_FILE}*"), default=None)
    if path is None:
        raise UserError(f"it has the layout of KDD Cup 2012, whose words are in {WORDS_FILE}. Put that file beside it.")
    parts = TEXT.str.splitn("\t", 2)
    words = pl.concat(
        [pl.DataFrame(schema={"id": pl.Int64, "query": pl.String})]
        + [
            block.lines.select(
                id=parts.struct[0].cast(pl.Int64, strict=False),
                query=parts.struct[1].str.replace_all("|", " ", literal=True),
            ).drop_nulls()
            for block in blocks(path, None)
        ]
    )
    if words.is_empty():
        raise UserError(f"{path.name} beside it has no line of an id, a tab and words.")
    return words if words["id"].is_sorted() else words.sort("id")


def spelt_out(cells: pl.DataFrame, words: pl.DataFrame) -> pl.DataFrame:
    """The cells with words for each query's id (null if there are none), and with nobody for user 0."""
    query, ad, user = (numbers.counts(cells[name]).cast(pl.Int64, strict=False) for name in ("query", "ad", "user"))
    near = words[words["id"].search_sorted(query.fill_null(0)).clip(0, len(words) - 1)]
    return cells.with_columns(
        query=pl.when(near["id"] == query).then(near["query"]),
        ad=ad.cast(pl.String),
        user=pl.when(user != 0).then(user.cast(pl.String)),
    )
