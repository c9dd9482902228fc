import copy
import subprocess
import sys
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
import safetensors.numpy
import torch

from models.clstm import training
from models.clstm.model import Clstm, DivergedError
from models.clstm.options import PAPER, ClstmOptions
from models.clstm.scores import FLOOR, Head
from models.errors import UserError
from tests.models.planted_clicks import accuracy, asks, planted_clicks

SMALL = ClstmOptions(embedding_size=96, cell_size=96, fit_rounds=4, tune_rounds=3, device="cpu")
CLICKS, LATER = planted_clicks(), planted_clicks(300, seed=1)


def fitted(clicks=CLICKS, options=SMALL, **changes):
    model = Clstm(replace(options, **changes))
    model.fit(clicks)
    return model


@pytest.fixture(scope="module")
def _trained():
    return fitted()


@pytest.fixture
def model(_trained):
    return copy.copy(_trained)


def probabilities(model, user, query):
    rows = np.arange(len(model.ads))
    return np.exp(model.score([user], [query]).personal.log_probs(np.zeros_like(rows), rows))


def test_the_composite_network_finds_each_users_ad(model):
    assert accuracy(model, LATER) > 0.97


def test_the_local_network_knows_the_product_but_not_the_user():
    model = fitted(kind="local")
    assert accuracy(model, LATER) < 0.7 < 0.97 < accuracy(model, LATER, top=2)


def test_the_global_network_reads_a_query_as_a_whole():
    model = fitted(kind="global")
    assert accuracy(model, LATER) > 0.9
    np.testing.assert_array_equal(probabilities(model, "u1", "p3 w1"), probabilities(model, "u1", "never seen"))


def test_the_papers_preset_stops_five_rounds_after_its_best_and_keeps_that_one():
    model, likelihoods = Clstm(replace(PAPER, embedding_size=8, cell_size=16, device="cpu")), []
    contrary = LATER.with_columns(pl.col("ad").shuffle(0))
    model.fit(
        CLICKS[:200], validation=contrary, after_round=lambda _: likelihoods.append(model.log_likelihood(contrary))
    )
    assert len(likelihoods) == np.argmax(likelihoods) + 1 + 5
    assert model.log_likelihood(contrary) == max(likelihoods)


def test_it_learns_without_bfloat16(monkeypatch):
    monkeypatch.setattr(training, "has_bfloat16", lambda _: False)
    assert accuracy(fitted(), LATER) > 0.97


def test_sampling_the_softmax_leaves_a_popular_ad_its_probability():
    ads = ["popular"] * 300 + [f"rare{number}" for number in range(300)]
    clicks = pl.DataFrame({"user": [f"u{number}" for number in range(600)], "query": "q", "ad": ads})
    model = fitted(clicks, kind="local", sampled_ads=16, weight_decay=0)
    assert probabilities(model, None, "q")[model.ads.rows(["popular"])] == pytest.approx(0.5, abs=0.12)


def test_an_unknown_user_or_word_gets_a_trained_fallback(model):
    for ranking in model.rank(asks((None, "w1 p3"), ("stranger", "w1 p3"), ("u2", "unheard p3")), 2):
        assert set(ranking) == {"ad3-0", "ad3-1"}
    assert model.weights["W_u"][0].any()
    assert model.weights["W_v"][0].any()


def test_a_fine_tune_learns_new_words_users_and_ads_and_keeps_the_old(model):
    before = copy.copy(model)
    news = {"products": range(8, 11), "users": range(10, 16)}
    model.fine_tune(pl.concat([CLICKS[:200], planted_clicks(400, **news)]))
    assert accuracy(model, planted_clicks(200, seed=1, **news)) > 0.9
    assert accuracy(model, LATER) > 0.95
    assert "p9" not in before.words
    assert accuracy(before, LATER) > 0.97


def test_vocabularies_keep_the_busiest_and_in_time_replace_the_silent():
    model = fitted(CLICKS[:40], max_ads=4, max_users=3, max_words=5)
    for _ in range(3):
        model.fine_tune(planted_clicks(60, products=[20, 21], users=[30, 31]))
    assert set(model.ads.names[1:]) == {"ad20-0", "ad20-1", "ad21-0", "ad21-1"}
    assert [len(model.weights[name]) for name in ("W_l", "W_u", "W_v")] == [5, 4, 6]


def test_one_user_clicking_a_thousand_times_does_not_capture_the_query():
    spam = pl.DataFrame({"user": "bot", "query": "w1 p3", "ad": "spam", "count": [1] * 1000})
    assert fitted(pl.concat([CLICKS, spam])).rank(asks((None, "w1 p3")), 1) != [["spam"]]


def test_the_budget_bounds_the_examples():
    assert Clstm(SMALL).fit(CLICKS, budget=100).examples == 100


def test_a_seed_fixes_the_result():
    one, same, other = (fitted(CLICKS[:50], seed=seed).weights["W_v"] for seed in (1, 1, 2))
    assert np.array_equal(one, same)
    assert not np.array_equal(one, other)


def test_it_answers_before_any_learning_and_for_no_asks(model):
    untrained = Clstm(SMALL)
    assert untrained.fit(CLICKS[:0]).examples == 0
    assert untrained.rank(asks(("u1", "w1 p1"), (None, "?")), 5) == [[], []]
    assert model.rank(asks(), 5) == []


def test_probabilities_sum_to_one_and_an_unknown_ad_gets_the_floor(model):
    found = probabilities(model, "u1", "w1 p1")
    assert found.sum() == pytest.approx(1, abs=0.01)
    assert found[model.ads.rows(["unheard"])] == pytest.approx(np.exp(FLOOR))


def test_an_ask_gets_the_same_answer_alone_and_in_a_batch(model):
    mixed = asks(("u1", "p1"), (None, "w1 w2 w3 p2"), ("u2", "p1"), ("u3", "w4 p5 " * 40))
    assert model.rank(mixed, 2) == [model.rank(ask, 2)[0] for ask in mixed.iter_slices(1)]


@pytest.mark.parametrize("ads", [2, 21, 340, 1001])
def test_the_top_is_that_of_a_full_sort(ads):
    random = np.random.default_rng(ads)
    vectors, biases, states = (random.normal(size=shape).astype(np.float32) for shape in [(ads, 8), (ads, 1), (150, 8)])
    expected = np.argsort(-(states @ vectors.T + biases.T)[:, 1:], axis=1)[:, :20] + 1
    np.testing.assert_array_equal(Head(vectors, biases, states, np.arange(150), 20).top, expected)


def test_a_forgotten_user_is_gone_and_the_others_are_untouched(model):
    other = probabilities(model, "u2", "w1 p1")
    model.forget("u11")
    assert b"u11" not in model.to_arrays()["header"].tobytes()
    np.testing.assert_array_equal(probabilities(model, "u11", "w1 p1"), probabilities(model, None, "w1 p1"))
    np.testing.assert_array_equal(probabilities(model, "u2", "w1 p1"), other)


def test_a_stored_model_keeps_its_shape_and_learns_on_as_the_original_does(model):
    stored = safetensors.numpy.load(safetensors.numpy.save(model.to_arrays()))
    loaded = Clstm.from_arrays(stored, replace(SMALL, kind="local", embedding_size=32, cell_size=32))
    for each in (model, loaded):
        each.fine_tune(LATER[:30])
    np.testing.assert_array_equal(probabilities(loaded, "u1", "w1 p1"), probabilities(model, "u1", "w1 p1"))


def test_weights_that_are_not_finite_are_never_adopted(model):
    arrays = model.to_arrays()
    with pytest.raises(DivergedError):
        Clstm.from_arrays(arrays | {"W_v": arrays["W_v"] * np.nan})
    model.options = replace(SMALL, row_learning_rate=1e30)
    with pytest.raises(DivergedError):
        model.fine_tune(LATER)
    assert accuracy(model, LATER) > 0.97


def test_answering_does_not_load_torch():
    script = (
        "import sys; from models.clstm.model import Clstm; Clstm().score(['u'], ['q']); exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize(
    "bad", [{"balance": 1.5}, {"dropout": 1}, {"max_ads": 0}, {"cell_size": 7}, {"learning_rate": np.nan}]
)
def test_a_bad_option_is_named(bad):
    with pytest.raises(UserError, match=next(iter(bad))):
        ClstmOptions(**bad)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU")
def test_asking_for_a_missing_gpu_is_an_error():
    with pytest.raises(UserError, match="no GPU"):
        fitted(device="cuda")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
@pytest.mark.parametrize("kind", ["local", "global", "composite"])
def test_a_gpu_is_used_and_its_model_learns_on_without_one(kind):
    torch.cuda.reset_peak_memory_stats()
    idle = torch.cuda.max_memory_allocated()
    model = fitted(kind=kind, device="auto")
    assert torch.cuda.max_memory_allocated() > idle
    assert accuracy(model, LATER, top=2) > 0.95
    elsewhere = Clstm.from_arrays(model.to_arrays(), SMALL)
    elsewhere.fine_tune(CLICKS)
    assert accuracy(elsewhere, LATER, top=2) > 0.95
