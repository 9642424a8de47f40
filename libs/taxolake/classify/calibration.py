"""From a method's evidence to probabilities, by small regularised models that are fitted on held-out rows."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from taxolake.classify.method import Candidates
from taxolake.classify.thresholds import tune_thresholds

PULL_TO_DEFAULT = 1.0
ANSWERS_PER_WEIGHT = 100
UNKNOWN_TEXT_TRUST = 0.2
"""For a text without one known word. The rest of its probability is spread evenly."""


@dataclass(frozen=True)
class OutcomeCalibration:
    """A conditional logit over each row's candidates and "none of these" (McFadden, 1974)."""

    weights: np.ndarray
    """One for each kind of evidence, then the logit of "none of these"."""
    outcomes: np.ndarray
    """A scalar: how many outcomes the model has. With all of them listed, "none of these" is impossible."""

    @classmethod
    def fit(
        cls, found: Candidates, right: np.ndarray, default: np.ndarray, outcomes: int, rows_per_unit: float = 1
    ) -> "OutcomeCalibration":
        rows, evidence = found.rows, found.evidence.astype(np.float64)
        open_rows = np.diff(found.offsets) < outcomes
        listed = np.bincount(rows, right, len(open_rows)) > 0
        missed, counted = open_rows & ~listed, (open_rows | listed)[rows]
        start = np.r_[default, -8.0]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            chosen, none = cls(weights, np.array(outcomes))._split(found)
            value = -np.log(np.r_[chosen[right], none[missed]] + 1e-300).sum()
            return value, np.r_[(chosen * counted - right) @ evidence, (none - missed).sum()]

        return cls(_minimise(loss, start, right.sum(), rows_per_unit), np.array(outcomes))

    def probabilities(self, found: Candidates) -> np.ndarray:
        chosen = self._split(found)[0]
        unknown = found.known[found.rows] == 0
        return np.where(unknown, UNKNOWN_TEXT_TRUST * chosen + (1 - UNKNOWN_TEXT_TRUST) / self.outcomes, chosen)

    def _split(self, found: Candidates) -> tuple[np.ndarray, np.ndarray]:
        rows, logits = found.rows, _weigh(found.evidence, self.weights[:-1])
        highest = np.where(np.diff(found.offsets) < self.outcomes, self.weights[-1], -np.inf)
        none = highest.copy()
        np.maximum.at(highest, rows, logits)
        odds, none = np.exp(logits - highest[rows]), np.exp(none - highest)
        total = np.bincount(rows, odds, len(none)) + none
        return odds / total[rows], none / total


@dataclass(frozen=True)
class LabelCalibration:
    """A logistic model of whether each candidate is one of the row's labels, and each node's threshold."""

    weights: np.ndarray
    """One for each kind of evidence, then the intercept."""
    thresholds: np.ndarray

    @classmethod
    def fit(
        cls,
        found: Candidates,
        right: np.ndarray,
        default: np.ndarray,
        truth: sparse.csr_array,
        rows_under: np.ndarray,
        rows_per_unit: float = 1,
    ) -> "LabelCalibration":
        evidence = np.c_[found.evidence.astype(np.float64), np.ones(len(right))]

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = evidence @ weights
            return (np.logaddexp(0, logits) - right * logits).sum(), (_sigmoid(logits) - right) @ evidence

        weights = _minimise(loss, np.r_[default, 0.0], right.sum(), rows_per_unit)
        return cls(weights, tune_thresholds(found.nodes, _sigmoid(evidence @ weights), right, truth, rows_under))

    @classmethod
    def fixed(cls, kinds: int, nodes: int, threshold: float) -> "LabelCalibration":
        """The method's own probabilities, as they are."""
        return cls(np.eye(kinds + 1)[0], np.full(nodes, threshold))

    def probabilities(self, found: Candidates) -> np.ndarray:
        chosen = _sigmoid(_weigh(found.evidence, self.weights[:-1]) + self.weights[-1])
        return np.where(found.known[found.rows] == 0, UNKNOWN_TEXT_TRUST * chosen, chosen)


Calibration = OutcomeCalibration | LabelCalibration


def _weigh(evidence: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (evidence * weights).sum(axis=1)  # BLAS would round a row differently in another batch


def _sigmoid(logits: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(logits / 2)


def _minimise(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]], start: np.ndarray, answers: int, rows_per_unit: float
) -> np.ndarray:
    """Pulled towards `start`. A few right answers may cast doubt on the method, but not turn its ranking over.

    The rows of one family repeat one answer, so each counts for `1 / rows_per_unit`.
    """
    from scipy.optimize import Bounds, minimize  # slow to import, and scoring never needs it
    from threadpoolctl import threadpool_limits

    def pulled(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights)
        pull = PULL_TO_DEFAULT * (weights - start)
        return value / rows_per_unit + (pull * (weights - start)).sum() / 2, gradient / rows_per_unit + pull

    reach = np.r_[np.full(len(start) - 1, answers / rows_per_unit / ANSWERS_PER_WEIGHT), np.inf]
    lowest, highest = start - reach, np.where(start > 0, np.inf, start + reach)
    lowest[0] = max(lowest[0], start[0] / 4)
    with threadpool_limits(1):  # the same sums, and so the same model, on any number of cores
        return minimize(pulled, start, jac=True, method="L-BFGS-B", bounds=Bounds(lowest, highest)).x
