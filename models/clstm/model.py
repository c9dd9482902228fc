"""The cLSTM as the rest of adtide uses it: clicks in, scores out, weights as plain arrays."""

import dataclasses
import json
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl
import torch
from numpy.typing import NDArray

from models.clstm.examples import Examples, Queries, Rows
from models.clstm.network import Network, Table
from models.clstm.options import ClstmOptions
from models.clstm.scores import Head
from models.clstm.training import DivergedError, Progress, train, training_device
from models.clstm.vocabulary import Vocabulary
from models.words import split_words

_WORDS_READ = 12
_SHAPE = ("kind", "embedding_size", "cell_size", "shortcuts")
_VOCABULARIES = ("words", "users", "ads")


class Scores(NamedTuple):
    """Both heads' answers. The local and the global network have one head, given twice."""

    local: Head
    """From the query's words alone (equation 3)."""
    personal: Head
    """From the user and the query (equation 8)."""


class Clstm:
    """A network with its vocabularies.

    Clicks come as a frame with the columns `user` (may be null), `query` (normalised), `ad` and
    perhaps `count`. Training runs on the GPU if there is one; scoring always on the processor.
    """

    def __init__(self, options: ClstmOptions | None = None) -> None:
        self.options = options or ClstmOptions()
        self.words, self.users, self.ads = Vocabulary(), Vocabulary(), Vocabulary()
        self.examples_seen = 0
        with self._seeded():
            self.network = Network(self.options).eval()

    def fit(
        self,
        clicks: pl.DataFrame,
        budget: int | None = None,
        *,
        validation: pl.DataFrame | None = None,
        after_round: Callable[[Progress], object] | None = None,
    ) -> Progress:
        """Learn in place from many clicks, within `budget` examples (default: `fit_examples`).

        An example is a distinct (user, query, ad). Raises `DivergedError` on NaN.
        """
        budget = self.options.fit_examples if budget is None else budget
        return self._learn(clicks, budget, self.options.fit_rounds, validation, after_round)

    def fine_tune(self, clicks: pl.DataFrame, budget: int | None = None) -> Progress:
        """Like `fit` but briefly, for a trained model. Mix older clicks in, or it forgets them."""
        budget = self.options.tune_examples if budget is None else budget
        return self._learn(clicks, budget, self.options.tune_rounds, None, None)

    @torch.inference_mode()
    def score(self, users: Sequence[str | None], queries: Sequence[str], top: int = 20) -> Scores:
        """Answer the asks (users[i], queries[i]): one or more, and best by the thousand."""
        texts, positions = self._read(queries)
        inputs = texts.inputs(self.users.rows(users), positions, self.network.words.weight.device)
        outputs = zip(self.network.decoders, self.network(inputs), strict=True)
        heads = [Head(decoder, states, own, top) for decoder, (states, own) in outputs]
        return Scores(heads[0], heads[-1])

    def forget(self, user: str) -> None:
        """Erase a user's name and vector; they get the fallback from now on."""
        self._adopt("users", self.users.without(user))

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """A copy of everything learnt, as numeric arrays."""
        header = {
            "shape": {name: getattr(self.options, name) for name in _SHAPE},
            "examples_seen": self.examples_seen,
            "names": {name: getattr(self, name).names[1:] for name in _VOCABULARIES},
        }
        return {
            "header": np.frombuffer(json.dumps(header).encode(), dtype=np.uint8),
            **{f"{name}.clicks": getattr(self, name).clicks[1:].copy() for name in _VOCABULARIES},
            **{name: w.cpu().numpy().copy() for name, w in self.network.state_dict().items()},
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], options: ClstmOptions | None = None) -> Self:
        """Undo `to_arrays`. The stored shape overrides `options`. Raises `DivergedError` on NaN."""
        header = json.loads(arrays["header"].tobytes())
        model = cls(dataclasses.replace(options or ClstmOptions(), **header["shape"]))
        model.examples_seen = header["examples_seen"]
        for name, names in header["names"].items():
            setattr(model, name, Vocabulary(names, arrays[f"{name}.clicks"]))
        for name, weight in model.network.named_parameters():
            weight.data = torch.tensor(arrays[name])
        model._check_finite()
        return model

    def _learn(
        self,
        clicks: pl.DataFrame,
        budget: int,
        rounds: int,
        validation: pl.DataFrame | None,
        after_round: Callable[[Progress], object] | None,
    ) -> Progress:
        triples = self._triples(clicks).tail(budget)
        if triples.is_empty():
            return Progress()
        device = training_device(self.options)
        with self._seeded() as random:
            self._grow(triples)
            examples = self._examples(triples)
            held_out = None if validation is None else self._examples(self._triples(validation))
            planned = min(budget, rounds * len(examples))
            try:
                progress = train(self.network.to(device), examples, planned, random, held_out, after_round)
            finally:
                self.network.cpu().eval()
        self.examples_seen += progress.examples
        self._check_finite()
        return progress

    def _triples(self, clicks: pl.DataFrame) -> pl.DataFrame:
        total = pl.col("count").cast(pl.Float64).sum() if "count" in clicks.columns else pl.len()
        weight = (total**self.options.repeat_power).cast(pl.Float32)
        return clicks.group_by("user", "query", "ad", maintain_order=True).agg(weight=weight)

    def _examples(self, triples: pl.DataFrame) -> Examples:
        texts, queries = self._read(triples["query"].to_list())
        users, ads = self.users.rows(triples["user"]), self.ads.rows(triples["ad"])
        return Examples(texts, users, queries, ads, triples["weight"].to_numpy())

    def _read(self, queries: Sequence[str]) -> tuple[Queries, Rows]:
        """The distinct queries, and each query's position among them."""
        distinct: dict[str, int] = {}
        positions = np.array([distinct.setdefault(q, len(distinct)) for q in queries], np.int64)
        return Queries([self._split(query) for query in distinct], self.words), positions

    def _split(self, query: str) -> list[str]:
        if self.options.kind == "global":
            return [query]
        return split_words(query)[:_WORDS_READ] or [query]

    def _grow(self, triples: pl.DataFrame) -> None:
        words = Counter(word for query in triples["query"] for word in self._split(query))
        users, ads = Counter(triples["user"].drop_nulls()), Counter(triples["ad"])
        self._adopt("words", self.words.grown(words, self.options.max_words))
        self._adopt("users", self.users.grown(users, self.options.max_users))
        self._adopt("ads", self.ads.grown(ads, self.options.max_ads))

    def _adopt(self, name: str, vocabulary: Vocabulary) -> None:
        """Replace one vocabulary, and move the rows of its tables to match."""
        old_rows = torch.from_numpy(getattr(self, name).rows(vocabulary.names))
        owner = self.network.decoders if name == "ads" else self.network.get_submodule(name)
        for table in owner.modules():
            if isinstance(table, Table):
                table.rearrange(old_rows)
        setattr(self, name, vocabulary)

    def _check_finite(self) -> None:
        if not all(weight.isfinite().all() for weight in self.network.parameters()):
            raise DivergedError("The cLSTM's weights are not finite.")

    @contextmanager
    def _seeded(self) -> Iterator[np.random.Generator]:
        """Randomness that follows from the seed and the model's age alone."""
        random = np.random.default_rng([abs(self.options.seed), self.examples_seen])
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(random.integers(2**63))
            yield random
