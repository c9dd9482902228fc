"""Which ads may rank. A ranker reads this from the catalogue itself, so a pause never waits for the learner."""

import numpy as np
import polars as pl
import sqlalchemy as sa

from models.ads.evidence import Stock
from models.ads.rows import ad_keys
from storage import bulk
from storage.schema import catalogue


def updated(conn: sa.Connection, stock: Stock, since: int, *, partial: bool) -> Stock:
    """The stock with the catalogue's changes after revision `since`."""
    changed = bulk.select(conn, sa.select(catalogue.c.ad, catalogue.c.status).where(catalogue.c.revision > since))
    ads = np.concatenate([ad_keys(changed["ad"].to_list()), stock.ads])
    active = np.concatenate([changed.select(pl.col("status") == "active").to_series().to_numpy(), stock.active])
    ads, first = np.unique(ads, return_index=True)
    return Stock(ads, active[first], unlisted=partial or not active[first].any())
