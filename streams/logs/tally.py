"""What has been read from a file so far."""

from dataclasses import dataclass, field

import polars as pl

from models.events import totals
from models.refusals import Cause
from streams.logs.lines import RefusedRow

EXAMPLES = 10


@dataclass
class Refused:
    cause: Cause
    detail: str
    """Of the first such row."""
    rows: int = 0
    lines: list[int] = field(default_factory=list)
    """The first few."""

    def __str__(self) -> str:
        lines = ", ".join(map(str, self.lines)) + (", ..." if self.rows > len(self.lines) else "")
        return f"{self.rows:,} refused as {self.cause} (line{'s' * (self.rows > 1)} {lines}): {self.detail}"


@dataclass
class Tally:
    rows: int = 0
    """Below the header, and not blank."""
    searches: int = 0
    clicks: int = 0
    rejected: int = 0
    outside: int = 0
    """Rows left out by `--since` and `--until`."""
    passed_over: int = 0
    """Rows that are sound but stand for nothing, such as totals and volumes of 0."""
    first: float | None = None
    last: float | None = None
    refused: dict[Cause, Refused] = field(default_factory=dict)

    def add(self, rows: int, events: pl.DataFrame, refused: list[RefusedRow], outside: int) -> None:
        searches, clicks = totals(events)
        self.rows += rows
        self.searches += searches
        self.clicks += clicks
        self.rejected += len(refused)
        self.outside += outside
        self.passed_over += rows - len(refused) - outside - events["row"].set_sorted().n_unique()
        times = pl.concat([events["ts"], pl.Series([self.first, self.last], dtype=pl.Float64)])
        self.first, self.last = pl.select(first=pl.lit(times).min(), last=pl.lit(times).max()).row(0)
        for line, cause, detail, _ in refused:
            kind = self.refused.get(cause) or self.refused.setdefault(cause, Refused(cause, detail))
            kind.rows += 1
            if len(kind.lines) < EXAMPLES:
                kind.lines.append(line)

    @property
    def mostly_refused(self) -> bool:
        return 2 * self.rejected > self.rows

    def complaint(self) -> str | None:
        """Why the file is of no use, if it is not."""
        if self.mostly_refused:
            worst = max(self.refused.values(), key=lambda kind: kind.rows)
            return f"most of its {self.rows:,} rows are refused. {worst}."
        if self.searches or self.clicks:
            return None
        if self.outside:
            return "no event lies between --since and --until. Rows without a time count as older than any other."
        return "none of its rows counts a search or a click." if self.rows else "it is empty, or has only a header."
