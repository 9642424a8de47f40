"""Nearest-neighbour evidence for models with an encoder: how like a text is to each category's training rows."""

from dataclasses import dataclass

import numba
import numpy as np

MAX_EXEMPLARS = 40_000
KINDS = 2
SCALE = 4
"""Cosines differ little between candidates. Scaled, they need weights as small as the other evidence's."""


def rows_for_each(own_rows: np.ndarray) -> int:
    """The most rows that a category may give, so that all together stay within MAX_EXEMPLARS; but at least one."""
    caps = np.unique(np.geomspace(1, MAX_EXEMPLARS, 50).astype(int))
    return max(int(cap) for cap in caps if cap == 1 or np.minimum(own_rows, cap).sum() <= MAX_EXEMPLARS)


@dataclass(frozen=True)
class Exemplars:
    """Node n has the embeddings from `offsets[n]` to `offsets[n + 1]`."""

    offsets: np.ndarray
    vectors: np.ndarray
    sum_lengths: np.ndarray
    """For each node, the length of the sum of its embeddings."""

    @classmethod
    def of(cls, vectors: np.ndarray, nodes: np.ndarray, size: int) -> "Exemplars":
        """From embeddings of unit length and the node of each, in a hierarchy of `size` nodes."""
        order = np.argsort(nodes, kind="stable")
        offsets, lengths = np.searchsorted(nodes[order], np.arange(size + 1)), np.ones(size, np.float32)
        filled = np.flatnonzero(np.diff(offsets))
        if len(filled):
            lengths[filled] = np.linalg.norm(np.add.reduceat(vectors[order], offsets[filled]), axis=1)
        return cls(offsets, vectors[order], np.maximum(lengths, 1e-6))

    def evidence(self, embeddings: np.ndarray, rows: np.ndarray, nodes: np.ndarray) -> np.ndarray:
        """For each pair of a row and a node: the cosines with the node's centroid and with its nearest exemplar."""
        return SCALE * _cosines(embeddings, rows, nodes, self.offsets, self.vectors, self.sum_lengths)


@numba.njit(cache=True, nogil=True, fastmath=True)
def _cosines(
    embeddings: np.ndarray,
    rows: np.ndarray,
    nodes: np.ndarray,
    offsets: np.ndarray,
    vectors: np.ndarray,
    sum_lengths: np.ndarray,
) -> np.ndarray:
    cosines = np.zeros((len(rows), KINDS), np.float32)
    for pair, node in enumerate(nodes):
        for exemplar in range(offsets[node], offsets[node + 1]):
            cosine = np.float32(0)
            for axis in range(vectors.shape[1]):
                cosine += embeddings[rows[pair], axis] * vectors[exemplar, axis]
            cosines[pair, 0] += cosine / sum_lengths[node]
            cosines[pair, 1] = max(cosines[pair, 1], cosine)
    return cosines
