"""From candidates and their probabilities to a prediction for each row."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from taxolake.classify.calibration import Calibration, LabelCalibration
from taxolake.classify.familiarity import Familiarity
from taxolake.classify.method import Candidates
from taxolake.hierarchy.correction import correct_labels
from taxolake.hierarchy.hierarchy import Hierarchy


@dataclass(frozen=True)
class Decoded:
    offsets: np.ndarray
    nodes: np.ndarray
    probabilities: np.ndarray
    """With `offsets` and `nodes`: each row's outcomes, or its labels, from the most likely."""
    best: np.ndarray
    """For each row, its one category: the likeliest outcome, or the likeliest of the most specific labels."""
    confidence: np.ndarray
    level_confidence: np.ndarray
    """Rows by levels, for the steps of `best`'s path; 0 below its end."""
    known: np.ndarray
    familiarity: np.ndarray
    is_variant: np.ndarray


@dataclass(frozen=True)
class Decoder:
    """Everything between a scorer's candidates and a prediction."""

    hierarchy: Hierarchy
    calibration: Calibration
    spill: np.ndarray
    """For each level, how often the best path's step is right although no candidate is."""
    correction: str
    at_least_one: bool
    familiarity: Familiarity | None = None

    @property
    def multi_label(self) -> bool:
        return isinstance(self.calibration, LabelCalibration)

    def __call__(self, found: Candidates, variants: tuple[np.ndarray, Calibration] | None = None) -> Decoded:
        """`variants` marks the rows that are variants of training rows, and has the calibration for those."""
        is_variant, for_variants = variants or (np.zeros(len(found.known), bool), self.calibration)
        probabilities, entries = self.calibration.probabilities(found), is_variant[found.rows]
        probabilities[entries] = for_variants.probabilities(found.take(np.flatnonzero(is_variant)))
        if isinstance(self.calibration, LabelCalibration) and isinstance(for_variants, LabelCalibration):
            needed = np.where(entries, for_variants.thresholds[found.nodes], self.calibration.thresholds[found.nodes])
            chosen = probabilities >= needed
            parts = _decode_labels(self.hierarchy, found, probabilities, chosen, self.correction, self.at_least_one)
        else:
            parts = _decode_outcomes(self.hierarchy, found, probabilities, self.spill)
        familiarity = self.familiarity.of(found) if self.familiarity else 1.0
        return Decoded(*parts, found.known, np.where(is_variant, 1.0, familiarity), is_variant)


_Prediction = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]
"""The fields of `Decoded`, up to `level_confidence`."""


def _decode_outcomes(
    hierarchy: Hierarchy, found: Candidates, probabilities: np.ndarray, spill: np.ndarray
) -> _Prediction:
    rows, count = found.rows, len(found.known)
    order = np.lexsort((-probabilities, rows))
    nodes, probabilities = found.nodes[order], probabilities[order]
    first = found.offsets[:-1]
    paths = hierarchy.path_matrix[nodes]
    shared = (paths == paths[first][rows]) & (paths >= 0)
    levels = np.add.reduceat(shared * probabilities[:, None], first)
    unlisted = np.maximum(0, 1 - np.bincount(rows, probabilities, count))
    levels += (paths[first] >= 0) * (unlisted * (found.known > 0))[:, None] * spill
    # A path's last step is the outcome itself, unless that has children.
    leaves = np.flatnonzero(hierarchy.is_leaf[nodes[first]])
    levels[leaves, hierarchy.levels[nodes[first]][leaves] - 1] = probabilities[first][leaves]
    return found.offsets, nodes, probabilities, nodes[first], probabilities[first], np.minimum(levels, 1)


def _decode_labels(
    hierarchy: Hierarchy,
    found: Candidates,
    probabilities: np.ndarray,
    chosen: np.ndarray,
    correction: str,
    at_least_one: bool,
) -> _Prediction:
    rows, shape = found.rows, (len(found.known), len(hierarchy))
    likeliest = np.lexsort((-probabilities, rows))[found.offsets[:-1]]
    chosen[likeliest] |= at_least_one
    marks = sparse.csr_array((np.ones(chosen.sum(), bool), (rows[chosen], found.nodes[chosen])), shape=shape)
    labels = correct_labels(hierarchy, marks, correction)

    # An ancestor is at least as likely as anything below it.
    above = hierarchy.ancestors[found.nodes]
    entry = np.repeat(np.arange(len(rows)), np.diff(above.indptr))
    cells, cell_of = np.unique(rows[entry] * shape[1] + above.indices, return_inverse=True)
    highest = np.zeros(len(cells))
    np.maximum.at(highest, cell_of, probabilities[entry])

    def probability(of_rows: np.ndarray, of_nodes: np.ndarray) -> np.ndarray:
        return highest[np.searchsorted(cells, of_rows * shape[1] + of_nodes)]

    label_rows, nodes = np.repeat(np.arange(shape[0]), np.diff(labels.indptr)), labels.indices
    sure = probability(label_rows, nodes)
    is_general = np.isin(label_rows * shape[1] + nodes, _cells_above(hierarchy, labels))
    best, filled = found.nodes[likeliest].astype(np.int64), np.diff(labels.indptr) > 0
    best[filled] = nodes[np.lexsort((-sure, is_general, label_rows))[labels.indptr[:-1][filled]]]
    paths, each_row = hierarchy.path_matrix[best], np.arange(shape[0])
    levels = probability(each_row[:, None], np.where(paths >= 0, paths, best[:, None])) * (paths >= 0)
    order = np.lexsort((-sure, label_rows))
    return labels.indptr, nodes[order], sure[order], best, probability(each_row, best), levels


def _cells_above(hierarchy: Hierarchy, labels: sparse.csr_array) -> np.ndarray:
    """Row times nodes plus node, for the labels that lie above another label of their row."""
    counts = (labels.astype(np.int32) @ hierarchy.ancestors).tocoo()
    return (counts.row.astype(np.int64) * len(hierarchy) + counts.col)[counts.data > 1]
