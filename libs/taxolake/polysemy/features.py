"""A term's features: those of Faralli et al. (2019), and the further ones of the default classifier."""

import zlib
from dataclasses import dataclass, fields

import numpy as np
import pyarrow as pa
from numba import njit

from taxolake.graph.adjacency import Lists, listed
from taxolake.graph.neighbourhoods import FEATURES
from taxolake.polysemy.context import Context, likeness
from taxolake.text.directions import unit

TEXTUAL_SUMMARIES = ("delta_in", "delta_out", "gini")
FEATURE_SETS = ("topological", "textual", "all")
ENDING_LENGTHS = (2, 3, 4)


@dataclass(frozen=True)
class TermFeatures:
    """One row a term in each array. Counts are taken as log(1 + count)."""

    topological: np.ndarray
    summaries: np.ndarray
    """TEXTUAL_SUMMARIES."""
    vectors: np.ndarray
    """The mean vector of the term's words that have one."""
    length_and_degree: np.ndarray
    """Characters, words, hypernyms and hyponyms."""
    usage: np.ndarray
    """How often its head word ends a term and occurs elsewhere, and the length of the term's vector."""
    further: np.ndarray
    neighbours: np.ndarray
    """The mean direction of its hypernyms' vectors, then of its hyponyms'."""
    endings: np.ndarray
    """Hashes of its last characters."""

    def __len__(self) -> int:
        return len(self.vectors)

    def __getitem__(self, rows: np.ndarray | slice) -> "TermFeatures":
        return TermFeatures(*(getattr(self, field.name)[rows] for field in fields(self)))

    def matrix(self, feature_set: str) -> np.ndarray:
        """One of the paper's sets, of 6, 303 and 309 columns with 300-dimensional vectors; or the baseline's."""
        parts = {
            "topological": [self.topological],
            "textual": [self.summaries, self.vectors],
            "all": [self.topological, self.summaries, self.vectors],
            "length and degree": [self.length_and_degree],
        }
        return np.hstack(parts[feature_set])


def term_features(context: Context, rows: pa.Table | pa.RecordBatch) -> TermFeatures:
    """`rows` are rows of `term_features`, with each term's `key`."""
    graph, words, terms = context.adjacency, context.words, rows["term"].to_pylist()
    nodes, word_vectors = context.nodes.find(np.asarray(rows["key"])), np.asarray(context.vectors)
    counts = np.column_stack([np.asarray(rows[name]) for name in FEATURES])
    vectors, known_words = _term_vectors(nodes, words, word_vectors)
    directions, word_counts = unit(vectors), words.lengths(nodes)
    degrees = np.column_stack([graph.up.lengths(nodes), graph.down.lengths(nodes)])
    sides = [_neighbour_sums(nodes, side, words, word_vectors) for side in (graph.up, graph.down)]
    first_word, head_word = words.values[words.offsets[nodes]], words.values[words.offsets[nodes + 1] - 1]
    first, head = context.word_statistics[first_word], context.word_statistics[head_word]
    further = [
        counts[:, [0, 3]] / np.maximum(degrees, 1),  # components for each neighbour
        *(likeness(unit_sums, known, directions) for _, unit_sums, known in sides),
        known_words / word_counts,
        head[:, 2:5],
        first[:, [0, 1, 2, 5, 6]],
        _word_cosines(first_word, head_word, word_vectors),
        [(len(term.rpartition(" ")[2]), term.replace(" ", "").isalpha()) for term in terms],
    ]
    return TermFeatures(
        topological=_columns(np.log1p(counts)),
        summaries=_columns(*((unit(sums) * directions).sum(axis=1) for sums, _, _ in sides), gini(vectors)),
        vectors=vectors,
        length_and_degree=_columns(list(map(len, terms)), word_counts, np.log1p(degrees)),
        usage=_columns(head[:, :2], np.linalg.norm(vectors, axis=1)),
        further=_columns(*further),
        neighbours=_columns(*(unit(unit_sums) for _, unit_sums, _ in sides)),
        endings=np.array([[zlib.crc32(term[-size:].encode()) for size in ENDING_LENGTHS] for term in terms], np.uint32),
    )


def gini(vectors: np.ndarray) -> np.ndarray:
    """The Gini index of each row's absolute values: 0 when they are equal, and near 1 when one dominates."""
    ordered, size = np.sort(np.abs(vectors), axis=1), vectors.shape[1]
    return ordered @ (2 * np.arange(size) - size + 1) / np.maximum(size * ordered.sum(axis=1), 1e-9)


def _columns(*parts: object) -> np.ndarray:
    return np.column_stack([np.asarray(part, np.float32) for part in parts])


def _word_cosines(ones: np.ndarray, others: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    cosines, known = np.zeros(len(ones)), np.maximum(ones, others) < len(vectors)
    cosines[known] = (unit(vectors[ones[known]]) * unit(vectors[others[known]])).sum(axis=1)
    return cosines


@njit(cache=True, fastmath=True)
def _mean_vector(node: int, words: Lists, vectors: np.ndarray, mean: np.ndarray) -> int:
    """Fill `mean` from the node's words that have a vector, and return their number."""
    mean[:], count = 0, 0
    for word in listed(words, node):
        if word < len(vectors):
            count += 1
            for axis in range(len(mean)):
                mean[axis] += vectors[word, axis]
    mean *= np.float32(1 / max(count, 1))
    return count


@njit(cache=True)
def _term_vectors(nodes: np.ndarray, words: Lists, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means, counts = np.empty((len(nodes), vectors.shape[1]), np.float32), np.empty(len(nodes), np.int64)
    for row, node in enumerate(nodes):
        counts[row] = _mean_vector(np.uint32(node), words, vectors, means[row])
    return means, counts


@njit(cache=True, fastmath=True)
def _neighbour_sums(
    nodes: np.ndarray, neighbours: Lists, words: Lists, vectors: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Over each node's neighbours that have a vector: the sum of those, the sum of their directions, and the count."""
    sums, unit_sums = np.zeros((len(nodes), vectors.shape[1])), np.zeros((len(nodes), vectors.shape[1]))
    counts, mean = np.zeros(len(nodes), np.int64), np.empty(vectors.shape[1], np.float32)
    for row, node in enumerate(nodes):
        for neighbour in listed(neighbours, node):
            _mean_vector(neighbour, words, vectors, mean)
            length = np.sqrt(np.dot(mean, mean))
            if length > 0:
                counts[row] += 1
                for axis in range(len(mean)):
                    sums[row, axis] += mean[axis]
                    unit_sums[row, axis] += mean[axis] / length
    return sums, unit_sums, counts
