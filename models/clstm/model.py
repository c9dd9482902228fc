"""The cLSTM as adtide uses it: clicks in, scores out, weights as plain arrays. Only training loads torch."""

import dataclasses
import json
import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from models.clstm.encoder import encode
from models.clstm.examples import Examples, Queries
from models.clstm.options import ClstmOptions
from models.clstm.scores import Head
from models.clstm.vocabulary import Rows, Vocabulary
from models.clstm.weights import TABLES, Weights, first_weights, rearranged
from models.words import split_words

_WORDS_READ = 12
_MIN_STEPS = 32  # in a pass over all the clicks that a model knows
_MIN_BATCH = 8
_SHAPE = ("kind", "embedding_size", "cell_size", "shortcuts", "one_decoder")


class DivergedError(ArithmeticError):
    """The weights are not finite."""


class Progress(NamedTuple):
    """How far a fit or a fine-tune has come."""

    rounds: int = 0
    examples: int = 0
    planned: int = 0


class _Plan(NamedTuple):
    budget: int
    rounds: int
    pace: float


class Scores(NamedTuple):
    """Both heads' answers. The local and the global network have one head, given twice."""

    local: Head
    """From the query's words alone (equation 3)."""
    personal: Head
    """From the user and the query (equation 8)."""


class Clstm:
    """A network's weights with their vocabularies.

    Clicks come as a frame, oldest first, with the columns `user` (may be null), `query` (normalised), `ad` and perhaps
    `count`. No array or vocabulary is ever changed, only replaced, so `copy.copy` gives an independent model.
    """

    def __init__(self, options: ClstmOptions | None = None) -> None:
        self.options = options or ClstmOptions()
        self.words, self.users, self.ads = Vocabulary(), Vocabulary(), Vocabulary()
        self.examples_seen = 0
        self.weights = first_weights(self.options, self._random())

    def fit(
        self,
        clicks: pl.DataFrame,
        budget: int | None = None,
        *,
        validation: pl.DataFrame | None = None,
        after_round: Callable[[Progress], object] | None = None,
    ) -> Progress:
        """Learns in place from many clicks, within `budget` examples (by default `fit_examples`).

        An example is a distinct (user, query, ad). With `validation` clicks, it stops when patience ends, and keeps the
        best round. On `DivergedError` the weights are those of the last sound round.
        """
        budget = self.options.fit_examples if budget is None else budget
        return self._learn(clicks, _Plan(budget, self.options.fit_rounds, pace=1.0), validation, after_round)

    def fine_tune(self, clicks: pl.DataFrame, budget: int | None = None) -> Progress:
        """Like `fit` but briefly, for a trained model. Mix older clicks in, or it forgets them."""
        budget = self.options.tune_examples if budget is None else budget
        return self._learn(clicks, _Plan(budget, self.options.tune_rounds, self.options.tune_pace))

    def score(self, users: Sequence[str | None], queries: Sequence[str], top: int = 20) -> Scores:
        """Answers the asks (users[i], queries[i])."""
        texts, positions = self._read(queries)
        inputs = texts.inputs(self.users.rows(users), positions)
        own = {"l": inputs.queries, "g": np.arange(len(queries))}
        heads = []
        for head, states in encode(self.weights, self.options, inputs).items():
            matrix, bias = self.options.decoder(head)
            heads.append(Head(self.weights[matrix], self.weights[bias], states, own[head], top))
        return Scores(heads[0], heads[-1])

    def rank(self, asks: pl.DataFrame, top: int) -> list[list[str]]:
        """The last head's best ads for each row (`user`, `query`) of `asks`."""
        best = self.score(asks["user"].to_list(), asks["query"].to_list(), top).personal.top
        return [[self.ads.names[row] for row in rows] for rows in best.tolist()]

    def log_likelihood(self, clicks: pl.DataFrame) -> float:
        """The mean log-probability that the last head gives to the clicked ads."""
        head = self.score(clicks["user"].to_list(), clicks["query"].to_list(), top=1).personal
        return float(head.log_probs(np.arange(len(clicks)), self.ads.rows(clicks["ad"])).mean())

    def forget(self, user: str) -> None:
        """Erases a user's name and vector; they get the fallback from now on."""
        self._adopt("users", self.users.without(user), self._random())

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Everything learnt, as numeric arrays."""
        header = {
            "shape": {name: getattr(self.options, name) for name in _SHAPE},
            "examples_seen": self.examples_seen,
            "names": {name: getattr(self, name).names[1:] for name in TABLES},
        }
        return {
            "header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
            **{f"{name}_clicks": getattr(self, name).clicks[1:] for name in TABLES},
            **self.weights,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], options: ClstmOptions | None = None) -> Self:
        """Undoes `to_arrays`. The stored shape overrides that of `options`. Raises `DivergedError` on NaN."""
        header = json.loads(arrays["header"].tobytes())
        model = cls(dataclasses.replace(options or ClstmOptions(), **header["shape"]))
        model.examples_seen = header["examples_seen"]
        for name, names in header["names"].items():
            setattr(model, name, Vocabulary(names, arrays[f"{name}_clicks"]))
        model.weights = _finite({name: arrays[name] for name in model.weights})
        return model

    def _learn(
        self,
        clicks: pl.DataFrame,
        plan: _Plan,
        validation: pl.DataFrame | None = None,
        after_round: Callable[[Progress], object] | None = None,
    ) -> Progress:
        from models.clstm.training import rounds

        random, progress = self._random(), Progress()
        triples = self._triples(clicks).tail(plan.budget)
        if triples.is_empty():
            return progress
        self._grow(triples, random)
        planned = min(plan.budget, plan.rounds * len(triples))
        options = self._paced(plan.pace, len(triples))
        best, best_round, best_weights = -math.inf, 0, None
        for weights, done in rounds(self.weights, options, self._examples(triples), planned, random):
            self.weights = _finite(weights)
            self.examples_seen += done - progress.examples
            progress = Progress(progress.rounds + 1, done, planned)
            if after_round is not None:
                after_round(progress)
            if validation is None or validation.is_empty():
                continue
            if (likelihood := self.log_likelihood(validation)) > best:
                best, best_round, best_weights = likelihood, progress.rounds, weights
            elif progress.rounds - best_round >= self.options.patience:
                break
        self.weights = best_weights or self.weights
        return progress

    def _paced(self, pace: float, examples: int) -> ClstmOptions:
        """The options for one run. Batches grow with all that the model knows, not with the clicks at hand: a small
        log needs many steps, but many steps on a few fresh clicks would wear away what a large log has taught."""
        options = self.options
        size = min(options.batch_size, examples, max(_MIN_BATCH, int(self.ads.clicks.sum()) // _MIN_STEPS))
        return dataclasses.replace(
            options,
            batch_size=size,
            sampled_ads=max(1, options.sampled_ads * size // options.batch_size),
            learning_rate=pace * options.learning_rate,
            row_learning_rate=pace * options.row_learning_rate,
        )

    def _triples(self, clicks: pl.DataFrame) -> pl.DataFrame:
        """The distinct (user, query, ad) with their weights, the one clicked last at the end."""
        total = pl.col("count").cast(pl.Float64).sum() if "count" in clicks.columns else pl.len()
        triples = clicks.reverse().group_by("user", "query", "ad", maintain_order=True).agg(n=total).reverse()
        n = pl.col("n")
        counted = pl.when(pl.col("user").is_null()).then(n).otherwise(n.clip(upper_bound=self.options.max_repeats))
        return triples.filter(n > 0).with_columns(weight=(counted**self.options.repeat_power).cast(pl.Float32))

    def _examples(self, triples: pl.DataFrame) -> Examples:
        texts, queries = self._read(triples["query"].to_list())
        users, ads = self.users.rows(triples["user"]), self.ads.rows(triples["ad"])
        return Examples(texts, users, queries, ads, triples["weight"].to_numpy())

    def _read(self, queries: Sequence[str]) -> tuple[Queries, Rows]:
        """The distinct queries, and each query's position among them."""
        distinct: dict[str, int] = {}
        positions = np.array([distinct.setdefault(query, len(distinct)) for query in queries], np.int64)
        return Queries([self._split(query) for query in distinct], self.words), positions

    def _split(self, query: str) -> list[str]:
        if self.options.kind == "global":
            return [query]
        return split_words(query)[:_WORDS_READ] or [query]

    def _grow(self, triples: pl.DataFrame, random: np.random.Generator) -> None:
        words = Counter(word for query in triples["query"] for word in self._split(query))
        self._adopt("words", self.words.grown(words, self.options.max_words), random)
        self._adopt("users", self.users.grown(Counter(triples["user"].drop_nulls()), self.options.max_users), random)
        self._adopt("ads", self.ads.grown(Counter(triples["ad"]), self.options.max_ads), random)

    def _adopt(self, name: str, vocabulary: Vocabulary, random: np.random.Generator) -> None:
        """Replaces one vocabulary, and moves the rows of its tables to match."""
        old_rows = getattr(self, name).rows(vocabulary.names)
        self.weights = rearranged(self.weights, name, old_rows, self.options.spread, random)
        setattr(self, name, vocabulary)

    def _random(self) -> np.random.Generator:
        """Randomness that follows from the seed and the model's age alone."""
        return np.random.default_rng([abs(self.options.seed), self.examples_seen])


def _finite(weights: Weights) -> Weights:
    if not all(np.isfinite(array).all() for array in weights.values()):
        raise DivergedError("The cLSTM's weights are not finite.")
    return weights
