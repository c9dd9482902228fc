import pytest

from adtide import memory
from adtide.settings import Settings
from models.errors import UserError


def caches(**given):
    settings = Settings.load(**given)
    return settings.stream.window_ids, settings.ads.cache_mb, settings.keywords.max_queries


def test_the_caches_follow_the_budget_unless_they_are_set(monkeypatch):
    small, default, large = (caches(memory_mb=mb) for mb in (memory.LEAST_MB, memory.DEFAULT_MB, 10**6))
    assert default == caches()
    assert all(0 < low < middle < high for low, middle, high in zip(small, default, large, strict=True))
    monkeypatch.setenv("ADTIDE_MEMORY_MB", str(memory.LEAST_MB))
    monkeypatch.setenv("ADTIDE_ADS__CACHE_MB", str(default[1]))
    assert caches() == (small[0], default[1], small[2])


@pytest.mark.parametrize("budget", [100, "plenty"])
def test_a_budget_that_cannot_be_kept_is_refused(budget):
    with pytest.raises(UserError, match="memory_mb"):
        caches(memory_mb=budget)
