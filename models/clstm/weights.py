"""The network's weights as named arrays: how they start, and how tables follow their vocabularies."""

import numpy as np

from models.clstm.options import ClstmOptions
from models.clstm.vocabulary import UNKNOWN, Floats, Rows

Weights = dict[str, Floats]

TABLES = {"words": ("W_v",), "users": ("W_u",), "ads": ("W_l", "b_l", "W_g", "b_g")}
"""The weights that have a row for each name in a vocabulary. To the global LSTM a query is one word, so W_v is W_q."""

SQUARES = "_squares"
"""Ends the name of RMSProp's memory of a weight. Kept, it lets a fine-tune move new rows far and old ones little."""


def first_weights(options: ClstmOptions, random: np.random.Generator) -> Weights:
    """An untrained network, whose tables hold only the unknown row."""
    d_i, d_c = options.embedding_size, options.cell_size
    weights: Weights = {"W_v": np.zeros((1, d_i), np.float32), "W_u": np.zeros((1, d_i), np.float32)}

    def uniform(*shape: int) -> Floats:
        return random.uniform(-(d_c**-0.5), d_c**-0.5, shape).astype(np.float32)

    for head in options.heads:
        weights[f"x_gates_{head}"] = uniform(4 * d_c, d_i)
        weights[f"h_gates_{head}"] = uniform(4 * d_c, d_c)
        weights[f"b_gates_{head}"] = uniform(4 * d_c)
        matrix, bias = options.decoder(head)
        weights[matrix], weights[bias] = np.zeros((1, d_c), np.float32), np.zeros((1, 1), np.float32)
    if options.kind == "composite":
        weights["W_lg"], weights["b_lg"] = uniform(d_i, d_c), uniform(d_i)
    return weights | {name + SQUARES: np.zeros((len(array), 1), np.float32) for name, array in weights.items()}


def rearranged(
    weights: Weights, vocabulary: str, old_rows: Rows, spread: float, random: np.random.Generator
) -> Weights:
    """The weights for a changed vocabulary. A new name starts near the fallback, which stood for it until now."""
    new = np.flatnonzero(old_rows == UNKNOWN)[1:]
    tables = {}
    for name in filter(weights.__contains__, TABLES[vocabulary]):
        table = tables[name] = weights[name][old_rows]
        squares = tables[name + SQUARES] = weights[name + SQUARES][old_rows]
        squares[new] = 0
        if vocabulary != "ads":  # a decoder's rows part by themselves, at their first gradient
            table[new] += spread * random.standard_normal((len(new), table.shape[1]), dtype=np.float32)
    return weights | tables
