import numpy as np
from scipy.sparse import csr_array

from models.keywords.topics import Topics


def two_markets(names):
    """Each name's document holds the other names that start as it does."""
    return csr_array([[5 * (one != other and one[0] == other[0]) for other in names] for one in names])


def main_topics(topics, names):
    topics.update(names, two_markets(names))
    list(topics.train())
    return dict(zip(names, topics.mixtures().argmax(axis=1).tolist(), strict=True))


def test_topics_stay_and_slots_are_reused_while_the_vocabulary_turns_over():
    topics, rng = Topics.empty(2), np.random.default_rng(1)
    for step in range(15):
        names = rng.permutation([f"{market}{number}" for market in "aé" for number in range(step, step + 12)]).tolist()
        found = main_topics(topics, names)
        if step == 0:
            first = {"a": found["a0"], "é": 1 - found["a0"]}
        assert found == {name: first[name[0]] for name in names}
        topics = Topics.from_arrays(topics.to_arrays())
    assert topics.to_arrays()["slots"].max() == 23
    assert topics.model.tokens == 24 * 11 * 5
