"""Small corpora with a known answer."""

import numpy as np
from scipy.sparse import csr_array

from models.lda.lightlda import LightLDA

WORDS_PER_TOPIC = 20


def planted(documents, topics, seed=0, length=30):
    """Counts, and each document's topic. A tenth of the tokens are noise."""
    random = np.random.default_rng(seed)
    truth = random.integers(topics, size=documents)
    rows = np.arange(documents).repeat(length)
    topic = np.where(random.random(len(rows)) < 0.9, truth[rows], random.integers(topics, size=len(rows)))
    words = topic * WORDS_PER_TOPIC + random.integers(WORDS_PER_TOPIC, size=len(rows))
    return csr_array((np.ones_like(rows), (rows, words)), shape=(documents, topics * WORDS_PER_TOPIC)), truth


def fitted(counts, topics, **options):
    model = LightLDA(topics, **options)
    model.update(np.arange(counts.shape[0]), counts)
    model.fit()
    return model


def main_topics(model):
    return model.document_topics().toarray().argmax(axis=1)


def purity(found, truth):
    """The share of documents whose planted topic is the commonest in the topic found for them."""
    return csr_array((np.ones_like(found), (found, truth))).max(axis=1).sum() / len(truth)
