"""The blend's gradient, and what it can learn."""

import numpy as np
import pytest

from models.ads.blend import Blend
from models.ads.blender import Blender, Lessons
from models.ads.candidates import FEATURES, log_softmax
from models.ads.evidence import ASK_FEATURES
from models.ads.weights import Weights

ADS = 6


def crossed_lessons(seed, size):
    """The clicked ad has the most of feature 0 or the least, as the ask's feature 0 says: no linear model finds it."""
    random = np.random.default_rng(seed)
    features, asks = np.zeros((size, ADS, len(FEATURES)), np.float16), np.zeros((size, len(ASK_FEATURES)), np.float32)
    asks[:, 0] = 2 * random.integers(2, size=size)
    rising = np.sort(2 * random.random((size, ADS)))
    features[..., 0] = np.where(asks[:, :1] > 0, rising, rising[:, ::-1])
    return Lessons(features, asks, np.zeros((size, ADS), np.float32), np.ones(size, np.float32))


def accuracy(blend, lessons):
    scores, _ = blend.forward(lessons.features.astype(np.float32), lessons.ask_features)
    return (scores[:, 0] > scores[:, 1:].max(axis=1)).mean()


def test_the_gradient_is_that_of_the_loss():
    random = np.random.default_rng(0)
    blend = Blend(*(random.normal(0, 0.2, part.shape) for part in Blend.untrained(0)))
    features, asks = random.random((5, ADS, len(FEATURES))), random.random((5, len(ASK_FEATURES)))
    offsets, weights = random.random((5, ADS)), random.random(5)
    offsets[:, -1] = -np.inf

    def loss(moved):
        return -(weights * log_softmax(moved.forward(features, asks)[0] + offsets)[:, 0]).mean()

    for name, slope in blend.gradient(features, asks, offsets, weights)._asdict().items():
        step = 1e-6 * random.normal(size=slope.shape)
        change = loss(blend._replace(**{name: getattr(blend, name) + step})) - loss(blend)
        assert change == pytest.approx((slope * step).sum(), rel=1e-3)


@pytest.mark.parametrize("online", [True, False])
def test_it_learns_a_crossing_of_the_ad_with_the_ask(online):
    blender = Blender(Blend.untrained(0))
    if online:
        for seed in range(300):
            blender.learn_many(crossed_lessons(seed, 50))
    else:
        blender.fit(crossed_lessons(0, 5_000))
    assert accuracy(blender.blend, crossed_lessons(999, 500)) > 0.9


def test_a_seed_fixes_the_result_and_the_weights_survive_storage():
    rows = []
    for _ in range(2):
        blender = Blender(Blend.untrained(3), seed=3)
        blender.learn_many(crossed_lessons(0, 300))
        rows.append(Weights.from_row(b"", 3)._replace(blend=blender.blend, steps=blender.steps, now=7).to_row())
    assert rows[0] == rows[1] == Weights.from_row(rows[0], 0).to_row()
    assert Weights.from_row(rows[0], 0).steps == 4


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_lesson_that_is_not_finite_leaves_the_blend_as_it_was():
    blender, lessons = Blender(Blend.untrained(0)), crossed_lessons(0, 300)
    blender.learn_many(lessons._replace(features=lessons.features * np.nan))
    assert all((now == before).all() for now, before in zip(blender.blend, Blend.untrained(0), strict=True))
