"""Clicks with a planted right answer that every ad model must find."""

import numpy as np
import polars as pl


def planted_clicks(amount=1500, seed=0, products=range(8), users=range(12)):
    """A query is a filler word and a product. A user clicks their own brand's ad for it: even users brand 0."""
    random = np.random.default_rng(seed)
    rows = zip(
        random.choice(users, amount), random.choice(products, amount), random.integers(6, size=amount), strict=True
    )
    clicks = [(f"u{user}", f"w{filler} p{product}", f"ad{product}-{user % 2}", 1) for user, product, filler in rows]
    return pl.DataFrame(clicks, schema=["user", "query", "ad", "count"], orient="row")


def asks(*pairs):
    return pl.DataFrame(pairs, schema={"user": pl.String, "query": pl.String}, orient="row")


def accuracy(model, clicks, top=1):
    return np.mean([ad in ranking for ad, ranking in zip(clicks["ad"], model.rank(clicks, top), strict=True)])
