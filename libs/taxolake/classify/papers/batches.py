"""The four ways of Klungpornkun and Vateekul (2019) to draw an epoch's batches."""

import numpy as np
from scipy import sparse

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.settings.methods import Batching

STRATUM_LEVEL = 2


def strata(hierarchy: Hierarchy, closed: sparse.csr_array) -> np.ndarray:
    """For each row of ancestor-closed labels: its rarest category of the second level, or else of the first."""
    order = np.lexsort((closed.sum(axis=0), -hierarchy.levels, hierarchy.levels > STRATUM_LEVEL))
    return order[np.minimum.reduceat(np.argsort(order)[closed.indices], closed.indptr[:-1])]


def draw_batches(batching: Batching, groups: np.ndarray, size: int, random: np.random.Generator) -> list[np.ndarray]:
    """Row numbers for one epoch, from each row's stratum. Every strategy draws as many rows as there are."""
    order = random.permutation(len(groups))
    if batching in ("stratified", "balanced"):
        order = order[np.argsort(groups[order], kind="stable")]
        _, starts, counts = np.unique(groups[order], return_index=True, return_counts=True)
        if batching == "stratified":  # each stratum's rows at even intervals through the epoch
            ranks = np.arange(len(order)) + np.repeat(random.random(len(counts)) - starts, counts)
            order = order[np.argsort(ranks / np.repeat(counts, counts))]
        else:  # the strata in turn, each drawn with replacement
            turns = np.resize(random.permutation(len(counts)), len(order))
            order = order[starts[turns] + random.integers(counts[turns])]
    return np.array_split(order, batch_count(batching, len(order), size))


def batch_count(batching: Batching, rows: int, size: int) -> int:
    return rows if batching == "single-sample" else -(-rows // size)
