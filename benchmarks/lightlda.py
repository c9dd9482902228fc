"""LightLDA beside tomotopy's collapsed Gibbs sampler, with the same threads, priors and likelihood formula.

The race is to 98% of the log-likelihood that tomotopy gains from its random start to its last iteration. Our clock
includes building the corpus and the product's whole fit; tomotopy's leaves out adding the documents.
"""

import argparse
import os
import time
import warnings
from collections.abc import Callable
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl
import tomotopy
from scipy.sparse import csr_array

from adtide.output import note, print_table
from adtide.reading import read_logs
from models.keywords import topics as product
from models.keywords.contexts import find_contexts, word_documents
from models.keywords.terms import find_terms
from models.lda import paper
from models.lda.lightlda import LightLDA
from models.lda.likelihood import log_likelihood
from models.words import word_lists
from streams.logs.options import ReadOptions
from streams.simulator import Simulator, Sizes

SHARE_OF_GAIN = 0.98
CHECK_EVERY = 20
NEWS = 0.01
SEEDS = 4


class Task(NamedTuple):
    name: str
    counts: csr_array
    topics: int
    alpha: float
    beta: float


class Stopwatch:
    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock, self.seconds = clock, 0.0

    def __enter__(self) -> None:
        self.seconds -= self._clock()

    def __exit__(self, *_: object) -> None:
        self.seconds += self._clock()


class Bench(NamedTuple):
    threads: int
    iterations: int
    clock: Callable[[], float]

    def race(self, task: Task) -> list[object]:
        note(f"{task.name}, {task.topics} topics")
        seconds, likelihoods = np.array(self._tomotopy(task)).T
        target = likelihoods[0] + SHARE_OF_GAIN * (likelihoods[-1] - likelihoods[0])
        theirs = float(np.interp(target, np.maximum.accumulate(likelihoods), seconds))
        model, watch = self._fitted(task)
        reached = _improve(model, watch, target, model.tokens * 4, tries=200)
        ours = watch.seconds if reached else None
        per_token = float(target / model.tokens)
        return [task.name, model.tokens, task.topics, per_token, theirs, ours, ours and theirs / ours]

    def absorb(self, before: Task, after: Task, seed: int) -> list[object]:
        """Once the changed tokens are swept, and again once the background has matched this one refit.

        Two fits can differ by more than absorbing costs, so the second figure swings with the seed.
        """
        refit, refitting = self._fitted(after, seed)
        model, watch = self._fitted(before, seed)[0], Stopwatch(self.clock)
        changed = np.flatnonzero((before.counts != after.counts).sum(axis=1))
        rows, earlier = after.counts[changed], model.log_likelihood() / model.tokens
        with watch:
            model.update(changed, rows)
            model.sweep(model.pending)
        likelihoods = [earlier, *(each.log_likelihood() / each.tokens for each in (model, refit))]
        swept = refitting.seconds / watch.seconds
        reached = _improve(model, watch, refit.log_likelihood(), model.tokens // 4, tries=200)
        return [seed, *likelihoods, refitting.seconds, swept, refitting.seconds / watch.seconds if reached else None]

    def _fitted(self, task: Task, seed: int = 0) -> tuple[LightLDA, Stopwatch]:
        with (watch := Stopwatch(self.clock)):
            model = LightLDA(task.topics, alpha=task.alpha, beta=task.beta, seed=seed, threads=self.threads)
            model.update(np.arange(task.counts.shape[0]), task.counts)
            model.fit(product.SWEEPS)
        return model, watch

    def _tomotopy(self, task: Task) -> list[tuple[float, float]]:
        """Its seconds and log-likelihood at every check."""
        model = tomotopy.LDAModel(k=task.topics, alpha=task.alpha, eta=task.beta, seed=0)
        model.optim_interval = 0  # It would otherwise change alpha, and so the likelihood.
        for start, end in pairwise(task.counts.indptr):
            if end > start:
                model.add_doc(list(map(str, task.counts.indices[start:end].repeat(task.counts.data[start:end]))))
        with (watch := Stopwatch(self.clock)):
            model.train(0, workers=self.threads)
        docs = list(model.docs)
        words = np.fromiter(chain.from_iterable(doc.words for doc in docs), np.int64)
        documents, ones = np.arange(len(docs)).repeat(list(map(len, docs))), np.ones_like(words)
        curve = []
        for iterations in [0] + [CHECK_EVERY] * (self.iterations // CHECK_EVERY):
            with watch:
                model.train(iterations, workers=self.threads)
            topic = np.concatenate([doc.topics for doc in docs])
            by_document, by_word = (
                csr_array((ones, (ids, topic)), shape=(ids.max() + 1, task.topics)) for ids in (documents, words)
            )
            curve.append((watch.seconds, log_likelihood(by_document, by_word, task.alpha, task.beta)))
        return curve


def _improve(model: LightLDA, watch: Stopwatch, target: float, budget: int, tries: int) -> bool:
    for _ in range(tries):
        if model.log_likelihood() >= target:
            return True
        with watch:
            model.sweep(budget)
    return False


def traffic(path: Path | None) -> pl.Series:
    """Every search of a log, shuffled, as its words with a space between them."""
    if path is None:
        events = Simulator(sizes=Sizes(markets=200, queries=100_000), novelty=0.05).events(300_000)
    else:
        events = pl.concat(chunk.events for chunk in read_logs([path], ReadOptions()))
    searches = events.filter(pl.col("ad").is_null())
    words = word_lists(searches["query"]).list.join(" ")
    return words.gather(np.random.default_rng(0).permutation(np.arange(len(words)).repeat(searches["count"])))


def as_documents(queries: pl.Series) -> Task:
    counts = paper.index_queries(queries).holds.astype(np.int32)
    counts.sum_duplicates()
    return Task("queries", counts, 256, paper.ALPHA, paper.BETA)


def as_word_documents(*states: pl.Series) -> list[Task]:
    """What the product sweeps at each state of a log. A term has one id in all of them."""
    terms = [find_terms(queries.unique(maintain_order=True)) for queries in states]
    ids = {name: at for at, name in enumerate(dict.fromkeys(chain.from_iterable(each.names for each in terms)))}
    tasks = []
    for each in terms:
        entries, slot = word_documents(find_contexts(each)).tocoo(), np.array([ids[name] for name in each.names])
        counts = csr_array((entries.data, (slot[entries.row], slot[entries.col])), shape=(len(ids), len(ids)))
        tasks.append(Task("word documents", counts, 256, product.ALPHA, product.BETA))
    return tasks


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("log", type=Path, nargs="?", help="a query log; simulated traffic by default")
    parser.add_argument("--sample", type=int, default=80_000, help="queries behind the raced word documents; 0 is all")
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--iterations", type=int, default=300, help="after which tomotopy counts as converged")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; use it with one thread")
    arguments = parser.parse_args()
    warnings.filterwarnings("ignore", "The training result may differ")  # tomotopy's threads race
    bench = Bench(arguments.threads, arguments.iterations, time.process_time if arguments.cpu_time else time.monotonic)
    unit = f"{'CPU ' * arguments.cpu_time}seconds; threads: {bench.threads}"

    searches = traffic(arguments.log)
    queries = searches.unique().sort().shuffle(seed=0)
    sample = queries.head(arguments.sample or len(queries))
    (words,) = as_word_documents(sample)
    compiled = LightLDA(2)
    compiled.update([0], words.counts[:1])
    compiled.fit(1)

    before, after = as_word_documents(searches.head(int((1 - NEWS) * len(searches))), searches)
    print_table(
        ["Seed", "Likelihood before", "Absorbed", "Refitted", "Refit's time", "Times faster", "To match the refit"],
        [bench.absorb(before, after, seed) for seed in range(SEEDS)],
        title=f"Absorbing the last {NEWS:.0%} of {len(searches):,} searches ({unit})",
    )
    print_table(
        ["Documents", "Tokens", "Topics", "Target, a token", "tomotopy", "adtide", "Times faster"],
        [bench.race(task) for task in (as_documents(queries), words, words._replace(topics=1024))],
        title=f"{len(queries):,} queries, and the word documents of {len(sample):,} of them ({unit})",
    )


if __name__ == "__main__":
    main()
