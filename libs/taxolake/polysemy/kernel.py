"""The default classifier: kernel ridge regression on the labels, which needs only NumPy and SciPy.

Two terms count as alike when their counts and coherences are close, and the more so when their vectors, their
neighbours' vectors and their endings are. So what a vector says about ambiguity may depend on how common the term is.
"""

from typing import NamedTuple, Self

import numpy as np
from scipy import linalg

from taxolake.polysemy.features import TermFeatures
from taxolake.text.directions import unit

COUNTS_WIDTH, VECTOR_WIDTH = 0.15, 2.0
NEIGHBOURS_WEIGHT, ENDING_WEIGHT = 0.15, 0.02
TREND_WEIGHT = 0.2  # a linear part, so that terms unlike any labelled one still follow the trend of the counts
RIDGE = 1.0
NEIGHBOUR_AXES = 64
MAX_SOLVED_AT_ONCE = 16_000  # a 1 GB matrix; more terms are split among models that are averaged
ROWS_IN_BLOCK = 128


class _Points(NamedTuple):
    counts: np.ndarray
    directions: np.ndarray
    neighbours: np.ndarray
    endings: np.ndarray

    def rows(self, rows: slice) -> "_Points":
        return _Points(*(np.ascontiguousarray(part[rows]) for part in self))


class KernelClassifier:
    arrays: dict[str, np.ndarray]

    def fit(self, features: TermFeatures, labels: np.ndarray) -> Self:
        """The rows are in random order."""
        counts, weights = _counts(features)
        spread = counts.std(axis=0)
        _, axes = np.linalg.eigh(features.neighbours.T @ features.neighbours)
        self.arrays = {
            "bounds": np.quantile(counts, [0.001, 0.999], axis=0).astype(np.float32),
            "centre": counts.mean(axis=0),
            "scale": (weights / np.where(spread > 1e-6, spread, np.inf)).astype(np.float32),
            "axes": axes[:, -NEIGHBOUR_AXES:] * np.float32(NEIGHBOURS_WEIGHT**0.5),
        }
        points, models = self._points(features), -(-len(labels) // MAX_SOLVED_AT_ONCE)
        duals = np.empty(len(labels), np.float32)
        for rows in (slice(model, None, models) for model in range(models)):
            duals[rows] = _solve(points.rows(rows), np.where(labels[rows], 1, -1).astype(np.float32)) / models
        self.arrays |= points._asdict() | {"duals": duals}
        return self

    def scores(self, features: TermFeatures) -> np.ndarray:
        points, known = self._points(features), _Points(*(np.asarray(self.arrays[name]) for name in _Points._fields))
        blocks = (points.rows(slice(start, start + ROWS_IN_BLOCK)) for start in range(0, len(features), ROWS_IN_BLOCK))
        return np.concatenate([_similarities(block, known) @ self.arrays["duals"] for block in blocks])

    def to_arrays(self) -> dict[str, np.ndarray]:
        return self.arrays

    def restore(self, arrays: dict[str, np.ndarray]) -> Self:
        self.arrays = arrays
        return self

    def _points(self, features: TermFeatures) -> _Points:
        counts = (np.clip(_counts(features)[0], *self.arrays["bounds"]) - self.arrays["centre"]) * self.arrays["scale"]
        return _Points(counts, unit(features.vectors), features.neighbours @ self.arrays["axes"], features.endings)


def _counts(features: TermFeatures) -> tuple[np.ndarray, np.ndarray]:
    """All that is not a vector, and each column's weight: the few that tell how common a term is weigh as the rest."""
    groups = [
        np.hstack([features.length_and_degree, features.usage]),
        np.hstack([features.topological, features.summaries, features.further]),
    ]
    return np.hstack(groups), np.concatenate([np.full(group.shape[1], group.shape[1] ** -0.5) for group in groups])


def _solve(points: _Points, targets: np.ndarray) -> np.ndarray:
    matrix = np.zeros((len(targets), len(targets)), np.float32)
    for start in range(0, len(targets), ROWS_IN_BLOCK):  # one triangle is all that Cholesky reads
        rows, columns = slice(start, start + ROWS_IN_BLOCK), slice(start + ROWS_IN_BLOCK)
        matrix[rows, columns] = _similarities(points.rows(rows), points.rows(columns))
    matrix[np.diag_indices(len(targets))] += RIDGE
    return linalg.cho_solve(
        linalg.cho_factor(matrix.T, overwrite_a=True, check_finite=False), targets, check_finite=False
    )


def _similarities(ones: _Points, others: _Points) -> np.ndarray:
    result = ones.directions @ others.directions.T
    result -= 1
    result *= VECTOR_WIDTH
    np.exp(result, out=result)
    result += 1
    result += ones.neighbours @ others.neighbours.T
    same_endings = sum(
        (one[:, None] == other).view(np.uint8)
        for one, other in zip(ones.endings.T, others.endings.T.copy(), strict=True)
    )
    result += np.float32(ENDING_WEIGHT) * same_endings
    products = ones.counts @ others.counts.T
    closeness = products * np.float32(2 * COUNTS_WIDTH)
    closeness -= COUNTS_WIDTH * (ones.counts**2).sum(axis=1)[:, None]
    closeness -= COUNTS_WIDTH * (others.counts**2).sum(axis=1)
    result *= np.exp(closeness, out=closeness)
    products *= TREND_WEIGHT
    result += products
    return result
