"""What the polysemy features need to know about the whole graph, as arrays that are shipped to the tasks."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F
from scipy import sparse

from taxolake.graph.adjacency import Adjacency, Lists
from taxolake.graph.built import BuiltGraph
from taxolake.graph.index import GraphIndex, KeyIndex, index_keys, key_of
from taxolake.lake.tables.graph import TERMS

WORDS_IN_BLOCK = 50_000


class KeyedVectors(NamedTuple):
    keys: np.ndarray
    """Each word's `key_of`."""
    vectors: np.ndarray


class Context(NamedTuple):
    """Words are numbered so that those with a vector come first."""

    adjacency: Adjacency
    nodes: KeyIndex
    words: Lists
    """Each node's words, in order."""
    vectors: np.ndarray
    word_statistics: np.ndarray
    """For each word: see `word_statistics`."""


def vocabulary_of(graph: BuiltGraph) -> pa.Table:
    """Every `word` of the graph's terms, and its `key`."""
    words = graph.read(TERMS).select(F.explode(F.split("term", " ")).alias("word")).distinct()
    return graph.lake.collect(words.select("word", key_of("word").alias("key")))


def keyed_vectors(vocabulary: pa.Table, words: pa.Array, vectors: np.ndarray) -> KeyedVectors:
    """`words` are all in the vocabulary. They are put in order of key, so that their order of arrival never counts."""
    keys = vocabulary["key"].take(pc.index_in(words, vocabulary["word"].combine_chunks())).to_numpy()
    return KeyedVectors(np.sort(keys), vectors[np.argsort(keys)])


def gather_context(graph: BuiltGraph, index: GraphIndex, vectors: KeyedVectors) -> Context:
    word_keys = F.transform(F.split("term", " "), lambda word: key_of(word))
    terms = graph.lake.collect(graph.read(TERMS).select(index.key().alias("key"), word_keys.alias("words")))
    by_node = terms["words"].take(np.argsort(index.nodes.find(terms["key"].to_numpy()))).combine_chunks()
    keys = by_node.values.to_numpy()
    without_vector = np.setdiff1d(pc.unique(by_node.values).to_numpy(), vectors.keys, assume_unique=True)
    numbers = index_keys(np.append(vectors.keys, without_vector)).find(keys)
    words = Lists(by_node.offsets.to_numpy().astype(np.uint32), numbers.astype(np.uint32))
    return Context(index.adjacency, index.nodes, words, vectors.vectors, word_statistics(words, vectors.vectors))


def word_statistics(words: Lists, vectors: np.ndarray) -> np.ndarray:
    """For each word: the logs of its counts as a head (a term's last word) and elsewhere, and its vector's length.

    Then, over the terms of several words that it ends, how alike their first words are, among themselves and to it;
    and the same for the last words of the terms that it starts. An ambiguous word keeps more varied company.
    """
    size, known = max(int(words.values.max()) + 1, len(vectors)), len(vectors)
    firsts, heads = words.values[words.offsets[:-1]], words.values[words.offsets[1:] - 1]
    as_head, lengths = np.bincount(heads, minlength=size), np.linalg.norm(vectors, axis=1)
    statistics = np.zeros((size, 7), np.float32)
    statistics[:, :2] = np.log1p(np.column_stack([as_head, np.bincount(words.values, minlength=size) - as_head]))
    statistics[:known, 2] = lengths
    paired = (np.diff(words.offsets) > 1) & (firsts < known) & (heads < known)
    company = sparse.csr_matrix((np.ones(paired.sum(), np.float32), (heads[paired], firsts[paired])), (known, known))
    to_unit = 1 / np.maximum(lengths, 1e-9)
    for column, pairs in ((3, company), (5, company.T.tocsr())):
        for start in range(0, known, WORDS_IN_BLOCK):
            rows = slice(start, min(start + WORDS_IN_BLOCK, known))
            sums, counts = pairs[rows].multiply(to_unit).tocsr() @ vectors, pairs[rows].sum(axis=1).A1
            statistics[rows, column : column + 2] = likeness(sums, counts, vectors[rows] * to_unit[rows, None])
    return statistics


def likeness(sums: np.ndarray, counts: np.ndarray, own: np.ndarray) -> np.ndarray:
    """From sums of unit vectors: the mean cosine of their pairs, and their mean cosine with `own`. 0 if undefined."""
    counts = counts.astype(np.float64)
    pairs = counts * (counts - 1)
    mutual = np.where(pairs > 0, ((sums * sums).sum(axis=1) - counts) / np.maximum(pairs, 1), 0)
    return np.column_stack([mutual, (sums * own).sum(axis=1) / np.maximum(counts, 1)])
