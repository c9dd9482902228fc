"""The network against torch's own LSTM, against its numpy twin, and against gradients worked out by hand."""

import numpy as np
import pytest
import torch

from models.clstm.encoder import encode
from models.clstm.examples import Batch, Queries
from models.clstm.network import Network
from models.clstm.options import ClstmOptions
from models.clstm.training import AdSampler, negative_likelihoods
from models.clstm.vocabulary import Vocabulary
from models.clstm.weights import first_weights

WORDS = Vocabulary(list("abcd"), [1] * 4)
ROWS = len(WORDS)
TEXTS = ["b", "acd", "dd", "abcab", "z"]
CPU = torch.device("cpu")


def build(**changes):
    plain = {"embedding_size": 3, "cell_size": 4, "shortcuts": False, "one_decoder": False}
    options = ClstmOptions(**plain | {"dropout": 0, "unknown_rate": 0} | changes)
    random = np.random.default_rng(0)
    shapes = {name: w.shape for name, w in first_weights(options, random).items()}
    shapes = {name: (ROWS, shape[1]) if shape[0] == 1 else shape for name, shape in shapes.items()}
    return Network({name: random.normal(size=shape).astype(np.float32) for name, shape in shapes.items()}, options, CPU)


def inputs_of(texts, users, queries):
    return Queries([list(text) for text in texts], WORDS).inputs(np.array(users), np.array(queries))


def torch_lstm(w, head, sequence):
    weights = {"weight_ih_l0": w[f"x_gates_{head}"], "weight_hh_l0": w[f"h_gates_{head}"]}
    lstm = torch.nn.LSTM(3, 4)
    lstm.load_state_dict(weights | {"bias_ih_l0": w[f"b_gates_{head}"], "bias_hh_l0": torch.zeros(16)})
    return lstm(sequence)[0][-1]


def test_the_packed_steps_equal_torchs_lstm_on_each_example():
    network, users, queries = build(), [1, 2, 0, 3, 4, 1], [0, 1, 2, 3, 4, 1]
    inputs = inputs_of(TEXTS, users, queries)
    states, w = network.encode(inputs), network.w
    assert len(states["l"]) == 5
    for example, (user, query) in enumerate(zip(users, queries, strict=True)):
        h_l = torch_lstm(w, "l", w["W_v"][WORDS.rows(TEXTS[query])])
        h_g = torch_lstm(w, "g", torch.stack([w["W_u"][user], w["W_lg"] @ h_l + w["b_lg"]]))
        torch.testing.assert_close(states["l"][inputs.queries[example]], h_l)
        torch.testing.assert_close(states["g"][example], h_g)


@pytest.mark.parametrize("shortcuts", [False, True])
@pytest.mark.parametrize("kind", ["local", "global", "composite"])
def test_answers_come_from_the_network_that_was_trained(kind, shortcuts):
    network = build(kind=kind, shortcuts=shortcuts)
    inputs = inputs_of("abcdz" if kind == "global" else TEXTS, [1, 2, 0, 3, 4, 1], [4, 1, 2, 3, 0, 1])
    trained, served = network.encode(inputs), encode(network.weights(), network.options, inputs)
    assert list(served) == list(trained)
    for head, states in trained.items():
        np.testing.assert_allclose(served[head], states.detach(), atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def step(gates, cell):
    """An LSTM step, and the function that takes a gradient from its output back to its gates."""
    i, f, g, o = np.split(gates, 4)
    i, f, g, o = sigmoid(i), sigmoid(f), np.tanh(g), sigmoid(o)
    new_cell = f * cell + i * g

    def back(d_h):
        d_cell = d_h * o * (1 - np.tanh(new_cell) ** 2)
        parts = d_cell * g * i * (1 - i), d_cell * cell * f * (1 - f), d_cell * i * (1 - g**2)
        return np.concatenate([*parts, d_h * np.tanh(new_cell) * o * (1 - o)])

    return o * np.tanh(new_cell), new_cell, back


@pytest.mark.parametrize("c", [0.0, 0.7, 1.0])
def test_the_composite_gradient_is_equation_10(c):
    network, word, user, ad = build(balance=c), 2, 3, 1
    w = network.weights()

    def softmax_error(head, h):
        odds = np.exp(w[f"W_{head}"] @ h + w[f"b_{head}"][:, 0])
        return odds / odds.sum() - np.eye(ROWS)[ad]

    h_l, _, back_l = step(w["x_gates_l"] @ w["W_v"][word] + w["b_gates_l"], 0)
    h_u, cell, _ = step(w["x_gates_g"] @ w["W_u"][user] + w["b_gates_g"], 0)
    q = w["W_lg"] @ h_l + w["b_lg"]
    h_g, _, back_g = step(w["x_gates_g"] @ q + w["h_gates_g"] @ h_u + w["b_gates_g"], cell)
    d_q = w["x_gates_g"].T @ back_g(w["W_g"].T @ softmax_error("g", h_g))
    d_master, d_auxiliary = w["W_lg"].T @ d_q, w["W_l"].T @ softmax_error("l", h_l)
    by_hand = {
        "b_gates_l": back_l(c * d_master + (1 - c) * d_auxiliary),
        # The balance weighs only what flows into h_l: above it, each network gets its whole gradient.
        "b_lg": d_q,
        "W_l": np.outer(softmax_error("l", h_l), h_l),
        "W_g": np.outer(softmax_error("g", h_g), h_g),
    }

    batch = Batch(inputs_of(["b"], [user], [0]), np.array([ad]), np.ones(1, np.float32))
    sum(negative_likelihoods(network, batch, torch.arange(ROWS), torch.zeros(ROWS)).values()).backward()
    for name, gradient in by_hand.items():
        np.testing.assert_allclose(network.w[name].grad.to_dense(), gradient, atol=1e-5, err_msg=name)


def test_each_ad_is_sampled_as_often_as_its_correction_says():
    random = np.random.default_rng(0)
    clicked = random.zipf(1.5, 5000).clip(max=49)
    sampler, times, chances = AdSampler(clicked, 50, batch_size=16, extra=5), np.zeros(50), np.zeros(50)
    for _ in range(4000):
        ads, log_chances = sampler.sample(random.choice(clicked, 16), random)
        times[ads] += 1
        chances[ads] = np.exp(log_chances)
    np.testing.assert_allclose(times / 4000, chances, atol=0.03)
