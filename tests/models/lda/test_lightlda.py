import doctest
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from models.lda import lightlda, sampler
from models.lda.lightlda import LightLDA
from tests.models.lda.corpora import fitted, main_topics, planted, purity


def tokens_of(model):
    """How many tokens there are of each (document, word, topic)."""
    state = model.to_arrays()
    documents = np.arange(len(state["starts"]) - 1).repeat(np.diff(state["starts"]))
    return Counter(zip(documents.tolist(), state["words"].tolist(), state["topic"].tolist(), strict=True))


@pytest.fixture
def eager_threads(monkeypatch):
    monkeypatch.setattr(sampler, "TOKENS_PER_TASK", 1000)


def test_the_documented_example_runs():
    result = doctest.testmod(lightlda)
    assert result.attempted
    assert not result.failed


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("threads", [1, 4])
def test_planted_topics_are_found(threads):
    counts, truth = planted(600, topics=8)
    model = fitted(counts, 12, threads=threads)
    assert purity(main_topics(model), truth) > 0.98
    word_topics = model.word_topics().toarray()
    assert purity(word_topics.argmax(axis=1), np.arange(160) // 20) > 0.98


@pytest.mark.usefixtures("eager_threads")
@pytest.mark.parametrize("threads", [1, 3])
def test_a_seed_fixes_the_result(threads):
    counts, _ = planted(200, topics=4)
    first, again, other = (tokens_of(fitted(counts, 6, seed=seed, threads=threads)) for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(("arrival", "slack"), [("mixed", 0.02), ("documents grow", 0.02), ("topic by topic", 0.05)])
def test_a_corpus_fed_in_100_increments_ends_as_good_as_one_fitted_at_once(arrival, slack):
    # What arrives first spreads over the spare topics and keeps some. That costs likelihood, but mixes no topics.
    counts, truth = planted(1000, topics=10)
    at_once, fed = fitted(counts, 16), LightLDA(16)
    order = np.argsort(truth, kind="stable") if arrival == "topic by topic" else np.arange(1000)
    entries = counts.tocoo()
    arrives = np.random.default_rng(0).integers(100, size=entries.nnz)
    for increment, ids in enumerate(np.split(order, 100)):
        if arrival == "documents grow":
            fed.update(order, csr_array((entries.data * (arrives <= increment), entries.coords), shape=counts.shape))
        else:
            fed.update(ids, counts[ids])
        fed.sweep(fed.pending + fed.tokens)
    assert fed.tokens == at_once.tokens
    assert fed.log_likelihood() > (1 + slack) * at_once.log_likelihood()
    assert purity(main_topics(fed), truth) > 0.98


def test_topics_keep_their_numbers_while_half_the_corpus_is_replaced():
    counts, _ = planted(1200, topics=8)
    model = fitted(counts[:800], 8)
    before = main_topics(model)
    for start in range(0, 400, 40):
        model.drop(range(400 + start, 440 + start))
        model.update(range(800 + start, 840 + start), counts[800 + start : 840 + start])
        model.sweep(2 * model.tokens)
    assert (main_topics(model)[:400] == before[:400]).mean() > 0.95


def test_what_changed_is_swept_first_and_finds_its_topic():
    counts, truth = planted(620, topics=8)
    model = fitted(counts[:600], 12)
    before = tokens_of(model)
    model.update(range(600, 620), counts[600:])
    model.sweep(model.pending)
    assert model.pending == 0
    assert tokens_of(model) >= before
    assert purity(main_topics(model), truth) > 0.99


def test_a_small_budget_goes_to_the_newest_tokens():
    counts, _ = planted(20, topics=2)
    model = LightLDA(4)
    model.update(range(19), counts[:19])
    model.sweep(model.tokens)
    model.update([19], counts[19:])
    before, pending = tokens_of(model), model.pending
    model.sweep(30)
    assert model.pending == pending - 30
    assert {document for document, _, _ in tokens_of(model) - before} == {19}


def test_small_budgets_reach_the_whole_corpus_in_the_background():
    counts, truth = planted(300, topics=4)
    model = LightLDA(6)
    model.update(range(300), counts)
    for _ in range(400):
        model.sweep(1001)
    assert purity(main_topics(model), truth) > 0.98


def test_a_rewritten_document_is_due_again_but_a_barely_changed_one_is_not():
    model = fitted(csr_array([[100, 0, 0], [5, 5, 0]]), 2)
    model.update([0], csr_array([[100, 1, 0]]))
    one_token = model.pending
    assert 0 < one_token < 10
    model.update([1], csr_array([[5, 0, 0]]))
    assert model.pending > one_token


documents = st.dictionaries(st.integers(0, 7), st.lists(st.integers(0, 3), min_size=6, max_size=6), max_size=4)


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(documents, st.sets(st.integers(0, 9), max_size=2), st.integers(0, 60)), max_size=5))
def test_any_history_of_changes_leaves_the_last_corpus_and_kept_tokens_keep_their_topics(history):
    model, expected = LightLDA(3), np.zeros((10, 6), int)
    for changed, dropped, budget in history:
        before, old = tokens_of(model), expected.copy()
        expected[list(changed)] = rows = np.array(list(changed.values()), int).reshape(-1, 6)
        model.update(list(changed), csr_array(rows))
        assert (before & tokens_of(model)).total() == np.minimum(old, expected).sum()
        expected[list(dropped)] = 0
        model.drop(list(dropped))
        model.sweep(budget)

        held = np.zeros((10, 6, 3), int)
        for token, count in tokens_of(model).items():
            held[token] = count
        assert (held.sum(axis=2) == expected).all()
        assert (model.document_topics(np.arange(10)).toarray() == held.sum(axis=1)).all()
        assert (model.word_topics(np.arange(6)).toarray() == held.sum(axis=0)).all()


def test_unsorted_and_repeated_entries_are_summed_without_changing_the_callers_matrix():
    counts = csr_array(([1, 2, 3], [4, 1, 4], [0, 3]), shape=(1, 5))
    assert fitted(counts, 2).word_topics().sum(axis=1).tolist() == [0, 2, 0, 0, 4]
    assert counts.indices.tolist() == [4, 1, 4]


def test_a_restarted_model_goes_on_exactly_as_the_original():
    counts, _ = planted(120, topics=4)
    model = fitted(counts[:100], 6, alpha=0.2, beta=0.05, steps=(3, 1), seed=5)
    model.sweep(777)
    model.update(range(100, 110), counts[100:110])
    saved = model.to_arrays()
    for array in saved.values():
        array.flags.writeable = False
    restarted = LightLDA.from_arrays(saved)
    for each in (model, restarted):
        each.sweep(5000)
        each.update(range(110, 120), counts[110:])
        each.sweep(500)
    assert tokens_of(restarted) == tokens_of(model)
    assert restarted.pending == model.pending


def test_an_empty_model_answers_and_restarts():
    model = LightLDA.from_arrays(LightLDA(4).to_arrays())
    model.fit()
    model.sweep(100)
    assert model.log_likelihood() == model.tokens == model.pending == 0
    assert model.document_topics(np.array([3])).toarray().tolist() == [[0, 0, 0, 0]]


def test_memory_grows_with_neither_topics_nor_updates():
    fitted(planted(10, topics=2)[0], 2)  # Compiling takes memory too.
    tracemalloc.start()
    model = LightLDA(4096)
    for seed in range(20):
        model.update(range(1000), planted(1000, topics=10, seed=seed)[0])
        model.sweep(1000)
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert held < 30 * model.tokens


@pytest.mark.parametrize(
    ("ids", "rows"),
    [([0], [[1], [1]]), ([1, 1], [[1], [1]]), ([-1], [[1]]), ([0], [[-1]]), ([0], [[0.5]]), ([0], [[2**32 + 1]])],
)
def test_a_bad_update_is_refused_and_changes_nothing(ids, rows):
    model = fitted(csr_array([[2, 1]]), 2)
    before = tokens_of(model)
    with pytest.raises(ValueError, match=r"id of its own|integers|2\*\*31"):
        model.update(ids, csr_array(rows))
    assert tokens_of(model) == before


@pytest.mark.parametrize("options", [{"topics": 0}, {"topics": 2**16}, {"alpha": 0}, {"beta": np.nan}, {"threads": 0}])
def test_bad_options_are_refused(options):
    with pytest.raises(ValueError, match="must be"):
        LightLDA(**{"topics": 2} | options)
