"""A graph as CSR arrays over nodes numbered from the highest degree down."""

from typing import NamedTuple

import numpy as np
from numba import njit
from scipy import sparse


class Lists(NamedTuple):
    """One list of numbers for each node, end to end."""

    offsets: np.ndarray
    values: np.ndarray

    def lengths(self, nodes: np.ndarray) -> np.ndarray:
        return (self.offsets[nodes + 1] - self.offsets[nodes]).astype(np.int64)


class Adjacency(NamedTuple):
    """Each node's hypernyms (`up`) and hyponyms (`down`), in ascending order.

    `heavier` holds every edge once, at its end of lower degree, so a hub's list there is short.
    Nodes from `core` on are pendants: they have a single edge.
    """

    up: Lists
    down: Lists
    heavier: Lists
    core: int


def build_adjacency(hyponyms: np.ndarray, hypernyms: np.ndarray, size: int) -> tuple[Adjacency, np.ndarray]:
    """The adjacency of distinct, loop-free edges over nodes 0..size-1, and each node's number in it."""
    degrees = np.bincount(hyponyms, minlength=size) + np.bincount(hypernyms, minlength=size)
    numbers = np.empty(size, np.int32)
    numbers[np.argsort(-degrees, kind="stable")] = np.arange(size, dtype=np.int32)
    matrix = edge_matrix(numbers[hyponyms], numbers[hypernyms], size)
    up, down = (_lists(rows.indptr, rows.indices) for rows in (matrix, matrix.tocsc()))
    return Adjacency(up, down, _lists(*_heavier_neighbours(up, down)), int((degrees > 1).sum())), numbers


def edge_matrix(hyponyms: np.ndarray, hypernyms: np.ndarray, size: int) -> sparse.csr_matrix:
    """A row for each hyponym, with its columns in order."""
    return sparse.csr_matrix((np.ones(len(hyponyms), bool), (hyponyms, hypernyms)), (size, size))


def _lists(offsets: np.ndarray, values: np.ndarray) -> Lists:
    # Unsigned, because numba checks every signed index for being negative.
    return Lists(offsets.astype(np.uint32), values.astype(np.uint32))


@njit(cache=True, inline="always")
def listed(lists: Lists, node: int) -> np.ndarray:
    return lists.values[lists.offsets[node] : lists.offsets[node + 1]]


@njit(cache=True)
def _heavier_neighbours(up: Lists, down: Lists) -> tuple[np.ndarray, np.ndarray]:
    """Each node's neighbours with a lower number; one that is both hypernym and hyponym appears twice."""
    offsets, values, count = np.zeros(len(up.offsets), np.uint32), np.empty(len(up.values), np.uint32), 0
    for node in range(len(offsets) - 1):
        for lists in (up, down):
            for position in range(lists.offsets[node], lists.offsets[node + 1]):
                if lists.values[position] > node:
                    break
                values[count] = lists.values[position]
                count += 1
        offsets[node + 1] = count
    return offsets, values
