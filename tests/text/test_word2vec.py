from collections import Counter

import numpy as np
import pyarrow as pa
import pytest
from scipy.special import expit

from taxolake.settings.methods import SkipGramSettings
from taxolake.text import skip_gram, word2vec
from taxolake.text.word2vec import train_word_vectors
from taxolake.text.word_ids import WordIds
from tests.spies import results_of

SMALL = SkipGramSettings(dimension=16, passes=3)


def topic_sentences(count=1500):
    draw = np.random.default_rng(0)
    return [[f"{topic}-{word}" for word in draw.integers(12, size=6)] for topic in draw.integers(8, size=count)]


def neighbours_in_own_topic(words, vectors):
    unit = vectors / np.linalg.norm(vectors, axis=1, keepdims=True)
    topics = np.array([word.split("-")[0] for word in words])
    return np.mean(topics[np.argsort(-unit @ unit.T)[:, 1:6]] == topics[:, None])


def train(lake, sentences, settings=SMALL, partitions=2):
    with lake.scratch() as scratch:
        rows = lake.frame(pa.table({"tokens": pa.array(sentences, pa.list_(pa.string()))}), scratch)
        return train_word_vectors(lake, rows.repartition(partitions), settings)


def test_a_step_follows_the_gradient_of_the_logistic_loss():
    vectors, contexts = np.random.default_rng(0).normal(size=(2, 4, 8)).astype(np.float32)
    targets, rate = np.array([1, 2, 3], np.int32), np.float32(1e-3)
    errors = rate * (np.array([1, 0, 0]) - expit(contexts[targets] @ vectors[0]))
    wanted = vectors[0] + errors @ contexts[targets], contexts[targets] + np.outer(errors, vectors[0])
    skip_gram._step(vectors, contexts, 0, targets, np.empty(3, np.float32), rate)
    np.testing.assert_allclose(vectors[0], wanted[0], atol=1e-5)
    np.testing.assert_allclose(contexts[targets], wanted[1], atol=1e-5)


def test_vectors_group_topics_as_well_as_gensim():
    gensim = pytest.importorskip("gensim.models", reason="needs gensim as the reference")
    sentences = topic_sentences()
    words, counts = np.unique(sentences, return_counts=True)
    weights, ids = skip_gram.initial_weights(len(words), 16, 0), WordIds.look_up(pa.array(sentences), pa.array(words))
    skip_gram.train_span(weights, ids, counts, SMALL, passes=3, span=(0, 1), seed=[0])
    theirs = gensim.Word2Vec(sentences, vector_size=16, sg=1, workers=1, sample=0).wv[list(words)]
    assert neighbours_in_own_topic(words, weights[0]) >= neighbours_in_own_topic(words, theirs) > 0.9


def test_equal_changes_count_once_and_unrelated_ones_add_up():
    first, second = np.float32([[1, 1], [1, 0], [0, 0], [2, 0]]), np.float32([[1, 1], [0, 3], [0, 0], [0, 0]])
    assert skip_gram.merge_changes([first, second]).tolist() == [[1, 1], [1, 3], [0, 0], [2, 0]]


def test_a_small_corpus_gives_the_same_vectors_in_any_partitioning(lake):
    sentences = [*topic_sentences(), ["rare"], [], None]
    one, many = (train(lake, sentences, partitions=partitions) for partitions in (1, 7))
    assert len(one.words) == 96
    assert one.words == many.words
    np.testing.assert_array_equal(one.vectors, many.vectors)
    np.testing.assert_allclose(one.sums(pa.array([[one.words[3].as_py()] * 2 + ["rare"]]))[0], 2 * one.vectors[3])


def test_rounds_over_several_tasks_learn_the_topics(lake, monkeypatch):
    monkeypatch.setattr(word2vec, "ONE_TASK_WORDS", 0)
    rounds = results_of(monkeypatch, word2vec, "_Round")
    trained = train(lake, topic_sentences(), SkipGramSettings(dimension=16, passes=2))
    assert len(rounds) >= 2
    assert neighbours_in_own_topic(trained.words.to_pylist(), trained.vectors) > 0.95


def test_the_memory_budget_keeps_the_most_frequent_words(new_lake):
    lake = new_lake({"spark.task_memory_mb": 1})
    sentences = [*topic_sentences(), *[["top", "top"]] * 200]
    trained = train(lake, sentences, SkipGramSettings(dimension=2000, passes=1))
    counts = Counter(word for sentence in sentences for word in sentence)
    assert trained.vectors.shape == (32, 2000)
    assert [counts[word] for word in trained.words.to_pylist()] == sorted(counts.values(), reverse=True)[:32]
    assert np.isfinite(trained.vectors).all()


def test_a_corpus_of_rare_words_has_no_vectors(lake):
    trained = train(lake, [["a", "b"]])
    assert len(trained.words) == 0
    assert trained.sums(pa.array([["a"]])).tolist() == [[0] * 16]


def test_spark_nlp_can_train_them_instead(lake, monkeypatch):
    monkeypatch.delattr(word2vec, "_Round")  # our own trainer
    trained = train(lake, topic_sentences(), SkipGramSettings(dimension=16, passes=2, engine="spark-nlp"))
    assert neighbours_in_own_topic(trained.words.to_pylist(), trained.vectors) > 0.9
