"""The thresholds that turn probabilities into a multi-label prediction."""

import itertools

import numpy as np
from scipy import sparse

BASES = np.arange(0.15, 0.61, 0.025)
SLOPES = (0.0, 0.05, 0.1, 0.15, 0.2)
MACRO_WEIGHT = 0.1
MIN_ROWS = 100


def tune_thresholds(
    nodes: np.ndarray, probabilities: np.ndarray, right: np.ndarray, truth: sparse.csr_array, rows_under: np.ndarray
) -> np.ndarray:
    """One for each node: a base that falls with the node's rarity, since the best threshold is half a node's F1
    (Lipton et al., 2014). Two parameters can be tuned on few rows; one for each node could not.

    The aim is micro F1, with some weight on macro F1.
    """
    size = truth.shape[1]
    if truth.shape[0] < MIN_ROWS:
        return np.full(size, 0.5)
    support = np.bincount(truth.indices, minlength=size)
    typical = np.exp(np.average(np.log1p(rows_under[:size]), weights=support))
    rarity = np.minimum((1 + rows_under[:size]) / typical, 1)

    def quality(thresholds: np.ndarray) -> float:
        chosen = probabilities >= thresholds[nodes]
        hits, guesses = (np.bincount(nodes[mask], minlength=size) for mask in (chosen & right, chosen))
        micro = 2 * hits.sum() / (guesses.sum() + support.sum())
        return micro + MACRO_WEIGHT * np.mean(2 * hits[support > 0] / (guesses + support)[support > 0])

    return max((base * rarity**slope for base, slope in itertools.product(BASES, SLOPES)), key=quality)
