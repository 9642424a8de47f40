import itertools

import numpy as np
import pyarrow as pa
import pytest

from taxolake.graph.adjacency import Lists, build_adjacency
from taxolake.graph.index import index_keys
from taxolake.graph.neighbourhoods import FEATURES
from taxolake.polysemy.context import Context, word_statistics
from taxolake.polysemy.features import term_features
from tests.graph.reference import random_edges


def cosine(one, other):
    return one @ other / (np.linalg.norm(one) * np.linalg.norm(other) or 1)


def test_textual_features_follow_the_papers_equations():
    random, edges = np.random.default_rng(0), random_edges(2, size=60, count=150)
    size, vectors = edges.max() + 1, random.standard_normal((20, 300)).astype(np.float32)
    adjacency, numbers = build_adjacency(edges[:, 0], edges[:, 1], size)
    terms = [random.choice(26, random.integers(1, 4)) for _ in range(size)]  # words from 20 on have no vector
    words = Lists(np.cumsum([0, *map(len, terms)]).astype(np.uint32), np.concatenate(terms).astype(np.uint32))
    context = Context(adjacency, index_keys(np.arange(size)), words, vectors, word_statistics(words, vectors))
    rows = pa.table({"key": np.arange(size), "term": list(map(str, terms))} | dict.fromkeys(FEATURES, np.arange(size)))
    features = term_features(context, rows)

    assert [features.matrix(name).shape[1] for name in ("topological", "textual", "all")] == [6, 303, 309]
    means = np.array([vectors[term[term < 20]].sum(axis=0) / max(1, (term < 20).sum()) for term in terms])
    links = numbers[edges]
    for node, mean in enumerate(means):
        around = means[links[links[:, 0] == node, 1]], means[links[links[:, 1] == node, 0]]
        gini = np.abs(np.subtract.outer(abs(mean), abs(mean))).mean() / (2 * abs(mean).mean() or 1)
        expected = [*(cosine(mean, side.sum(axis=0)) for side in around), gini, *mean]
        assert features.matrix("textual")[node] == pytest.approx(expected, abs=1e-4)


def test_a_words_company():
    vectors = np.random.default_rng(0).standard_normal((4, 5)).astype(np.float32)
    terms = [[0], [1, 0], [2, 0], [3, 1, 0], [4, 0], [0, 3]]
    words = Lists(np.cumsum([0, *map(len, terms)]), np.concatenate(terms))
    mutual = np.mean([cosine(*pair) for pair in itertools.combinations(vectors[1:], 2)])
    own = [cosine(vectors[0], other) for other in vectors[1:]]
    expected = [np.log1p(5), np.log1p(1), np.linalg.norm(vectors[0]), mutual, np.mean(own), 0, own[2]]
    assert word_statistics(words, vectors)[0] == pytest.approx(expected, abs=1e-5)
