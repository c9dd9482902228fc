import json

import polars as pl

from examples import ad_server
from models.text import normalise, normalise_column
from tests.rig.cli import ROOT

VECTORS = json.loads((ROOT / "docs" / "normalisation.json").read_text())


def test_adtide_and_the_example_both_follow_the_published_vectors():
    texts, keys = ([vector[name] for vector in VECTORS] for name in ("text", "key"))
    assert [normalise(text) for text in texts] == keys
    assert normalise_column(pl.Series(texts)).to_list() == keys
    assert [ad_server.normalise(text) for text in texts] == keys
