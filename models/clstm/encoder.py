"""The forward pass of `network.py` in numpy, so that answering never waits for torch to load."""

import numpy as np

from models.clstm.examples import Inputs
from models.clstm.options import ClstmOptions
from models.clstm.vocabulary import Floats
from models.clstm.weights import Weights


def encode(w: Weights, options: ClstmOptions, inputs: Inputs) -> dict[str, Floats]:
    """The state that each head decodes: `l` has a row for each query, and `g` one for each ask."""
    states = {}
    q = shortcut = v = w["W_v"][inputs.words]
    if "l" in options.heads:
        states["l"] = shortcut = _local(w, inputs, v, options.shortcuts)
    if options.kind == "composite":
        q = shortcut @ w["W_lg"].T + w["b_lg"]
    if "g" in options.heads:
        u = w["W_u"][inputs.users]
        h_u, cell = _lstm(u @ w["x_gates_g"].T + w["b_gates_g"], 0)
        h_g, _ = _lstm((q @ w["x_gates_g"].T + w["b_gates_g"])[inputs.queries] + h_u @ w["h_gates_g"].T, cell)
        if options.shortcuts:
            h_g[:, : u.shape[1]] += u
            h_g[:, : shortcut.shape[1]] += shortcut[inputs.queries]
        states["g"] = h_g
    return states


def _local(w: Weights, inputs: Inputs, v: Floats, shortcuts: bool) -> Floats:
    x_gates = v @ w["x_gates_l"].T + w["b_gates_l"]
    start, *later = inputs.widths
    h, cell = _lstm(x_gates[:start], 0)
    total = v[:start].copy()
    for going in later:
        step = slice(start, start := start + going)
        h[:going], cell = _lstm(x_gates[step] + h[:going] @ w["h_gates_l"].T, cell[:going])
        total[:going] += v[step]
    if shortcuts:
        h[:, : v.shape[1]] += total * inputs.word_scales
    return h


def _lstm(gates: Floats, cell: Floats | float) -> tuple[Floats, Floats]:
    size = gates.shape[1] // 4
    sigmoids = 0.5 * np.tanh(0.5 * gates) + 0.5
    i, f, o = sigmoids[:, :size], sigmoids[:, size : 2 * size], sigmoids[:, 3 * size :]
    new_cell = f * cell + i * np.tanh(gates[:, 2 * size : 3 * size])
    return o * np.tanh(new_cell), new_cell
