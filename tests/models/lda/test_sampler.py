"""Both samplers, held to the posterior of a corpus small enough to enumerate."""

from itertools import product

import numpy as np
import pytest

from models.lda import sampler
from models.lda.gibbs import gibbs_sweep
from models.lda.layout import count_topics, lay_out
from models.lda.likelihood import log_likelihood
from models.lda.sampler import Sampler

ALPHA, BETA, TOPICS = 0.3, 0.15, 3
DOCUMENTS = [0, 0, 0, 2, 2]  # Document 1 and word 1 are unused ids.
WORDS = [0, 0, 2, 2, 3]
STATES = list(product(range(TOPICS), repeat=len(WORDS)))


def tiny(state):
    starts = np.searchsorted(DOCUMENTS, range(4)).astype(np.uint32)
    return lay_out(starts, np.array(WORDS, np.uint32), np.array(state, np.uint16), TOPICS)


def joint(state):
    """p(words, topics) by the chain rule, a token at a time."""
    chance, seen = 1.0, []
    for document, word, topic in zip(DOCUMENTS, WORDS, state, strict=True):
        in_document = [k for d, _, k in seen if d == document]
        in_topic = [w for _, w, k in seen if k == topic]
        chance *= (in_document.count(topic) + ALPHA) / (len(in_document) + TOPICS * ALPHA)
        chance *= (in_topic.count(word) + BETA) / (len(in_topic) + len(set(WORDS)) * BETA)
        seen.append((document, word, topic))
    return chance


def partition(state):
    """States that differ only in the topics' numbers are equally likely, so they are counted together."""
    return tuple(state.index(topic) for topic in state)


def cycling(steps):
    everything = np.arange(len(WORDS), dtype=np.uint32)
    return lambda corpus, random: Sampler(ALPHA, BETA, steps).cycle(corpus, everything, everything, random)


def some_tokens(corpus, random):
    chosen = (np.flatnonzero(random.random(len(WORDS)) < 0.7).astype(np.uint32) for _ in range(2))
    Sampler(ALPHA, BETA, (3, 3)).cycle(corpus, *chosen, random)


@pytest.mark.parametrize(
    "sweep",
    [cycling((6, 2)), cycling((3, 0)), cycling((0, 3)), some_tokens, lambda c, r: gibbs_sweep(c, ALPHA, BETA, r)],
    ids=["cycle", "word proposals", "document proposals", "some tokens", "gibbs"],
)
def test_samples_follow_the_enumerated_posterior(sweep):
    sweeps, evidence = 25_000, sum(map(joint, STATES))
    error = dict.fromkeys(map(partition, STATES), 0.0)
    for state in STATES:
        error[partition(state)] += joint(state) / evidence
    corpus, random = tiny(STATES[0]), np.random.default_rng(0)
    for _ in range(sweeps):
        sweep(corpus, random)
        error[partition(corpus.by_document.topic.tolist())] -= 1 / sweeps
    assert sum(map(abs, error.values())) / 2 < 0.025


def test_the_log_likelihood_is_the_chain_rules():
    for state in STATES:
        corpus = tiny(state)
        counts = count_topics(corpus.by_document, TOPICS), count_topics(corpus.by_word, TOPICS)
        assert log_likelihood(*counts, ALPHA, BETA) == pytest.approx(np.log(joint(state)))


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_threads_keep_both_layouts_and_the_totals_in_step(threads, monkeypatch):
    monkeypatch.setattr(sampler, "TOKENS_PER_TASK", 10)
    random = np.random.default_rng(0)
    starts = np.array([0, 3, 3, 1500, 1501, 1700, 2000], np.uint32)  # One row is most of the work.
    before = random.integers(9, size=2000, dtype=np.uint16)
    corpus = lay_out(starts, random.zipf(1.5, 2000).clip(0, 50).astype(np.uint32), before.copy(), 9)
    everything = np.arange(2000, dtype=np.uint32)
    Sampler(ALPHA, BETA, (2, 2), threads).cycle(corpus, everything, everything, random)
    after = corpus.by_document.topic
    assert (after != before).mean() > 0.5
    assert (corpus.by_word.topic[corpus.by_document.twin] == after).all()
    assert (corpus.totals == np.bincount(after, minlength=9)).all()


def test_threads_do_not_scatter_rare_words(monkeypatch):
    """Two tokens of a word, moved at once by two threads, would each miss the other."""
    monkeypatch.setattr(sampler, "TOKENS_PER_TASK", 100)
    words = np.random.default_rng(0).permutation(np.arange(6000, dtype=np.uint32) // 2)
    everything, together = np.arange(6000, dtype=np.uint32), []
    for threads in (1, 4):
        random = np.random.default_rng(0)
        corpus = lay_out(np.arange(0, 6001, 3, dtype=np.uint32), words, random.integers(8, size=6000, dtype="u2"), 8)
        for _ in range(30):
            Sampler(1.0, 0.05, (6, 2), threads).cycle(corpus, everything, everything, random)
        together.append(np.mean(corpus.by_word.topic[::2] == corpus.by_word.topic[1::2]))
    assert together[1] == pytest.approx(together[0], abs=0.04)
