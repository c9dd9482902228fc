import numpy as np
import pytest

from models import id_index


@pytest.mark.parametrize("seed", range(5))
def test_the_index_agrees_with_a_dictionary(seed, monkeypatch):
    monkeypatch.setattr(id_index, "_LARGEST_RUN", 300)
    rng, index, latest = np.random.default_rng(seed), id_index.IdIndex(), {}
    probes = rng.permutation(np.arange(-600, 600))
    for batch in range(1, 80):
        prints = np.sort(rng.integers(-500, 500, rng.integers(0, 60)))
        index.add(batch, prints)
        latest |= dict.fromkeys(prints.tolist(), batch)
        index.expire(batch - 20)
        expected = [latest[p] if latest.get(p, -99) >= batch - 20 else -1 for p in probes.tolist()]
        assert index.find(probes).tolist() == expected
