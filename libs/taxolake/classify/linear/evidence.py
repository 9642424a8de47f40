"""What calibration is told about each candidate of the `linear` method, and how much each kind counts by default."""

import numpy as np

from taxolake.classify.beam import Found
from taxolake.hierarchy.hierarchy import Hierarchy

OUTCOME_WEIGHTS = np.array([0.5, 2.0, 0, 0, 0, 0, 0])
LABEL_WEIGHTS = np.array([2.0, 0.5, 1.0, 0, 0, 0, 0, 0, 0, 0, 0])


def of_outcomes(
    hierarchy: Hierarchy, found: Found, offsets: np.ndarray, against_all: np.ndarray, rarity: np.ndarray
) -> np.ndarray:
    path = found.path_scores
    kinds = path, against_all, -np.sqrt(-path), *_bends(against_all), found.last_scores, rarity[found.nodes]
    return np.column_stack(kinds)


def of_labels(
    hierarchy: Hierarchy, found: Found, offsets: np.ndarray, against_all: np.ndarray, rarity: np.ndarray
) -> np.ndarray:
    path, rare = found.path_scores, rarity[found.nodes]
    best = np.maximum.reduceat(against_all, offsets[:-1])[found.rows]
    rank = np.empty(len(path), np.float32)
    rank[np.lexsort((-against_all, found.rows))] = np.arange(len(path)) - offsets[found.rows]
    kinds = (
        against_all,
        path,
        found.last_scores,
        -np.sqrt(-path),
        *_bends(against_all),
        rare,
        rare * against_all,
        best,
        np.log1p(rank),
        hierarchy.levels[found.nodes].astype(np.float32),
    )
    return np.column_stack(kinds)


def _bends(margins: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Log-odds are not linear in a squared-hinge margin: they rise steeply just above -1, and slowly past 0."""
    return np.maximum(margins, 0), np.minimum(margins + 0.7, 0)
