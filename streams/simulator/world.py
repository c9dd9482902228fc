"""The planted truth: who searches for what, and how likely they are to click each ad."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from streams.simulator.markets import INTENTS, Market, make_markets
from streams.wire import Ad

Numbers = NDArray[np.int64]
Chances = NDArray[np.float64]

NOBODY = -1
"""The number of an unknown user, or of the brand in a query that names none."""

# What multiplies an ad's chance of a click.
_NAMED_BRAND, _FAVOURITE_BRAND, _OTHER_PRODUCT, _OTHER_MARKET = 10.0, 3.0, 0.1, 0.005
_LEAST_APPEAL = 0.15
_MOST_LIKELY = 0.95

_TAIL = re.compile(r" \w+ x\d+$")


@dataclass(frozen=True)
class Sizes:
    markets: int = 10
    brands: int = 6
    """In each market. Each brand has an ad for each of the market's four products."""
    queries: int = 4_000
    """Distinct queries before any long tail; fewer if the markets have not that many."""
    users: int = 2_000


class World:
    """Queries, users and ads go by number here. A product's ads are numbered together, a brand each."""

    def __init__(self, sizes: Sizes, rng: np.random.Generator) -> None:
        self.sizes = sizes
        self.markets: list[Market] = make_markets(sizes.markets, sizes.brands, rng)
        self.scale = 1.0
        """Multiplies every chance of a click."""
        self._products = len(self.markets[0].products)
        self._tastes = rng.integers(sizes.brands, size=1 << 16)
        self._offers = [
            (brand, product) for market in self.markets for product in market.products for brand in market.brands
        ]
        self.ads = pl.Series("ad", [f"{brand}-{product.replace(' ', '-')}" for brand, product in self._offers])

        # Within a product, the best ad is well ahead of the second.
        ladder = np.geomspace(1, _LEAST_APPEAL, sizes.brands) * np.where(np.arange(sizes.brands), 0.6, 1)
        self._appeal = rng.permuted(np.tile(ladder, (sizes.markets * self._products, 1)), axis=1)

        queries = self._draw_queries(rng)
        self.queries = queries["query"]
        """The busiest first, until demand shifts."""
        self.product_of: Numbers = queries["product"].to_numpy()
        self._brand_of: Numbers = queries["brand"].to_numpy()
        self.volumes: Chances = 1 / np.arange(2, len(queries) + 2)
        """How often each query is searched, in proportion: Zipf's law."""

    def shift(self) -> None:
        """Demand moves: each product's best and least liked ads swap, and the last market grows fivefold."""
        best, worst = self._appeal.max(), self._appeal.min()
        self._appeal = np.select([self._appeal == best, self._appeal == worst], [worst, best], self._appeal)
        self.volumes[self.product_of // self._products == self.sizes.markets - 1] *= 5

    def chances(self, user: Numbers, query: Numbers, ad: Numbers) -> Chances:
        """The true chance of a click in the top slot. The arguments broadcast."""
        product, brand = np.divmod(ad, self.sizes.brands)
        wanted = self.product_of[query]
        market = product // self._products
        elsewhere = np.where(market == wanted // self._products, _OTHER_PRODUCT, _OTHER_MARKET)
        favourite = self._tastes[(user * 40_503 + market * 7_919) % len(self._tastes)]
        weight = self._appeal[product, brand] * np.where(product == wanted, 1.0, elsewhere)
        weight = weight * np.where(brand == self._brand_of[query], _NAMED_BRAND, 1.0)
        weight = weight * np.where((brand == favourite) & (user != NOBODY), _FAVOURITE_BRAND, 1.0)
        # Saturates smoothly, so that a better ad is always the likelier one.
        return np.asarray(-_MOST_LIKELY * np.expm1(-self.scale * weight))

    def p_click(self, query: str, ads: Sequence[str], user: str | None = None) -> Chances:
        """The same by name. Without a user, it is the mean over users' tastes."""
        number = np.array(self._number(query))
        users = np.array([[int(user[1:])]] if user else np.arange(min(self.sizes.users, 1_000))[:, None])
        chances = self.chances(users, number, self.ad_numbers(pl.Series(ads, dtype=pl.String)))
        return np.asarray(chances.mean(axis=0))

    def best_ads(self, query: str, user: str | None = None) -> list[str]:
        """The ads for the query's product, likeliest first."""
        first = self.product_of[self._number(query)] * self.sizes.brands
        ads = self.ads.slice(int(first), self.sizes.brands)
        return ads.gather(np.argsort(-self.p_click(query, ads.to_list(), user))).to_list()

    def market_of(self, query: str) -> Market:
        return self.markets[int(self.product_of[self._number(query)]) // self._products]

    def rivals(self) -> list[tuple[str, ...]]:
        return [market.brands for market in self.markets]

    def catalogue(self) -> dict[str, Ad]:
        """The records of the `ads` topic."""
        return {
            ad: Ad(f"{brand.title()} {product}", [product, f"{brand} {product}"], "active")
            for ad, (brand, product) in zip(self.ads, self._offers, strict=True)
        }

    def ad_numbers(self, ads: pl.Series) -> Numbers:
        return ads.cast(self._ad_type).to_physical().cast(pl.Int64).to_numpy()

    def _number(self, query: str) -> int:
        return self._query_numbers[_TAIL.sub("", query)]

    @cached_property
    def _ad_type(self) -> pl.Enum:
        return pl.Enum(self.ads)

    @cached_property
    def _query_numbers(self) -> dict[str, int]:
        return {query: number for number, query in enumerate(self.queries)}

    def _draw_queries(self, rng: np.random.Generator) -> pl.DataFrame:
        """Queries of the form [brand] [feature] product [intent]. The shorter are the busier, on the whole."""
        features = len(self.markets[0].features)
        shape = (self.sizes.markets * self._products, self.sizes.brands + 1, features + 1, len(INTENTS) + 1)
        product, *parts = np.indices(shape, sparse=True)
        rarity = 1.2 * sum(part > 0 for part in parts) + rng.normal(size=shape, scale=0.6)
        chosen = np.argsort(rarity, axis=None)[: self.sizes.queries]
        product, brand, feature, intent = np.unravel_index(chosen, shape)
        market = product // self._products

        def words(table: list[tuple[str | None, ...]], row: Numbers, column: Numbers) -> pl.Series:
            return pl.Series([word for words in table for word in words]).gather(row * len(table[0]) + column)

        phrase = (
            words([(None, *each.brands) for each in self.markets], market, brand),
            words([(None, *each.features) for each in self.markets], market, feature),
            words([each.products for each in self.markets], market, product % self._products),
            words([(None, *INTENTS)], market * 0, intent),
        )
        query = pl.concat_str(map(pl.lit, phrase), separator=" ", ignore_nulls=True)
        return pl.select(query=query, product=pl.Series(product), brand=pl.Series(brand - 1))
