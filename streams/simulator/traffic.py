"""Draws searches and clicks from a `World`."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import numpy as np
import polars as pl

from models.events import conform
from streams.simulator.markets import invented_words
from streams.simulator.world import Chances, Numbers, Sizes, World

Ranker = Callable[[pl.DataFrame], Sequence[Sequence[str]] | pl.Series]
"""Takes searches (`query`, `user`), and gives for each the ads to show, in order; there may be none."""

START = 1_735_689_600.0  # 2025-01-01

_TAIL_WORDS = 2_000
_QUERIES_PER_MODEL_NUMBER = 8
_WIRE = ("query", "ad", "user", "ts", "id", "query_id", "position", "shown")


class Simulator:
    """The same arguments and calls give the same events.

    A search shows `slots` ads, by default a random run of those for its product, and is followed by `click_rate`
    clicks on average. The ad in position k is looked at with a chance of `k ** -position_bias`. A `novelty` share of
    the searches have a query that was never seen before, and the same share a new user. With `shown`, events say which
    ads were shown, and where. Event time begins at `start`, and moves by one second for each `rate` searches.
    """

    def __init__(
        self,
        seed: int = 0,
        sizes: Sizes | None = None,
        *,
        click_rate: float = 0.4,
        slots: int = 4,
        position_bias: float = 0.0,
        novelty: float = 0.0,
        shown: bool = False,
        ranker: Ranker | None = None,
        start: float = START,
        rate: float = 100.0,
    ) -> None:
        self._rng = np.random.default_rng(seed)
        self.world = World(sizes or Sizes(), self._rng)
        self.seed = seed
        self.slots = slots
        self.position_bias = position_bias
        self.novelty = novelty
        self.shown = shown
        self.ranker = ranker
        self.now = start
        self.rate = rate
        self.searches = 0
        self.clicks = 0
        self._activity = np.arange(1, self.world.sizes.users + 1, dtype=np.float64) ** -0.6
        # No brand ends in a vowel.
        self._tail_words = pl.Series([f"{word}o" for word in islice(invented_words(self._rng), _TAIL_WORDS)])
        self._calibrate(click_rate)

    def events(self, searches: int) -> pl.DataFrame:
        """The next searches, each followed by its clicks, in the schema of `models.events`."""
        number = self.searches + np.arange(searches)
        query, user = self._draw(self.world.volumes, searches), self._draw(self._activity, searches)
        user = np.where(self._rng.random(searches) < self.novelty, self.world.sizes.users + number, user)
        searched = pl.DataFrame({"query": self._texts(query, number), "user": "u" + _text(user)})

        owner, position, ad = self._ranked(searched, self.ranker) if self.ranker else self._random_runs(query)
        clicked = self._rng.random(len(ad)) < self._chances(user[owner], query[owner], position, ad)

        searched = searched.with_columns(
            number=number,
            ts=np.round(self.now + np.arange(searches) / self.rate, 3),
            id=f"s{self.seed}-" + _text(number),
        )
        clicks = searched[owner[clicked]].with_columns(
            ad=self.world.ads.gather(ad[clicked]),
            query_id="id",
            id=f"c{self.seed}-" + _text(self.clicks + np.arange(clicked.sum())),
        )
        if self.shown:
            clicks = clicks.with_columns(position=position[clicked])
            showings = pl.DataFrame({"number": number[owner], "shown": self.world.ads.gather(ad)})
            lists = showings.group_by(pl.col("number").set_sorted()).agg("shown")
            searched = searched.join(lists, on="number", how="left")

        self.searches += searches
        self.clicks += len(clicks)
        self.now += searches / self.rate
        return conform(pl.concat([searched, clicks], how="diagonal").sort("number", maintain_order=True))

    def batches(self, searches: int, size: int = 100_000) -> Iterator[pl.DataFrame]:
        """The same in pieces, for amounts that should not be in memory at once."""
        for done in range(0, searches, size):
            yield self.events(min(size, searches - done))

    def _draw(self, weights: Chances, amount: int) -> Numbers:
        return self._rng.choice(len(weights), size=amount, p=weights / weights.sum())

    def _texts(self, query: Numbers, number: Numbers) -> pl.Series:
        """A novel query is a known one with a word and a model number after it, as no other search has them."""
        texts = self.world.queries.gather(query)
        novel = np.flatnonzero(self._rng.random(len(query)) < self.novelty)
        word = self._tail_words.gather(number[novel] % _TAIL_WORDS)
        model = _text(number[novel] // _QUERIES_PER_MODEL_NUMBER)
        return texts.scatter(novel, texts.gather(novel) + " " + word + " x" + model)

    def _random_runs(self, query: Numbers) -> tuple[Numbers, Numbers, Numbers]:
        """For each ad shown: its search, its position and its number."""
        brands = self.world.sizes.brands
        slots = min(self.slots, brands)
        owner, slot = np.divmod(np.arange(len(query) * slots), slots)
        first = self._rng.integers(brands, size=len(query))
        return owner, slot + 1, self.world.product_of[query[owner]] * brands + (first[owner] + slot) % brands

    def _ranked(self, searched: pl.DataFrame, ranker: Ranker) -> tuple[Numbers, Numbers, Numbers]:
        lists = pl.Series(ranker(searched), dtype=pl.List(pl.String)).list.head(self.slots)
        lengths = lists.list.len().fill_null(0).cast(pl.Int64).to_numpy()
        owner = np.repeat(np.arange(len(lists)), lengths)
        position = np.arange(len(owner)) - (lengths.cumsum() - lengths)[owner] + 1
        return owner, position, self.world.ad_numbers(lists.explode().drop_nulls())

    def _chances(self, user: Numbers, query: Numbers, position: Numbers, ad: Numbers) -> Chances:
        return self.world.chances(user, query, ad) * position ** -float(self.position_bias)

    def _calibrate(self, click_rate: float) -> None:
        """Scales the chances until a sample of searches, with the default showings, has the rate that was asked for."""
        sample = 4_000
        query, user = self._draw(self.world.volumes, sample), self._draw(self._activity, sample)
        owner, position, ad = self._random_runs(query)
        for _ in range(8 if click_rate else 1):
            self.world.scale *= click_rate * sample / self._chances(user[owner], query[owner], position, ad).sum()


def to_json(events: pl.DataFrame) -> pl.Series:
    """Each event as the JSON object that a producer would send, without the fields that it lacks."""
    present = [name for name in _WIRE if events[name].null_count() < len(events)] or ["query"]
    encoded = events.select(pl.struct(present).struct.json_encode()).to_series()
    # No simulated text holds a quote, so only a real null can match.
    return encoded.str.replace_many([f',"{name}":null' for name in present], [""])


def to_json_lines(events: pl.DataFrame) -> bytes:
    return str((to_json(events) + "\n").str.join().item()).encode()


def _text(numbers: Numbers) -> pl.Series:
    return pl.Series(numbers).cast(pl.String)
