import numpy as np
import polars as pl
import pytest

from models.ads.positions import FIRST_LOOKS, Positions


@pytest.mark.parametrize("looks", [[1, 0.5, 0.2], [1, 1, 1], [1, 0.8, 0.7]])
def test_looks_are_told_apart_from_the_appeal_of_the_ads_that_are_usually_on_top(looks):
    random = np.random.default_rng(0)
    cells = [
        (f"q{query}", f"ad{ad}", place + 1, shown, random.binomial(shown, appeal * looks[place]))
        for query in range(100)
        for ad, appeal in enumerate([0.3, 0.1, 0.05])
        for place in range(3)
        for shown in [900 if place == ad else 50]
    ]
    cells = pl.DataFrame(cells, ["query", "ad", "position", "shown", "clicks"], orient="row")
    positions = Positions(FIRST_LOOKS)
    positions.learn(cells.rename({"clicks": "count"}), cells.rename({"shown": "count"}))
    looked = positions.looked(pl.Series([None, 1, 2, 3]))
    assert looked.to_list() == pytest.approx([1, *looks], abs=0.06)
