"""Scores of predictions. They derive from counts that add up, so each task counts its own rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from taxolake.hierarchy.hierarchy import Hierarchy

CALIBRATION_BINS = 15
FINE_BINS = 40 * CALIBRATION_BINS
"""Enough to draw precision against coverage."""


@dataclass(frozen=True)
class Tally:
    exact: np.ndarray
    """Hits, true labels and guesses by node, for labels as they are given."""
    closed: np.ndarray
    """The same, with every label's ancestors added."""
    bins: np.ndarray
    """Rows, summed confidence and right rows, by confidence."""
    rows: np.ndarray
    """All rows, and those whose closed label sets are equal."""

    @classmethod
    def of(
        cls,
        hierarchy: Hierarchy,
        truth: sparse.csr_array,
        guessed: sparse.csr_array,
        confidence: np.ndarray,
        right: np.ndarray,
    ) -> "Tally":
        """`truth` and `guessed` are rows by nodes. `confidence` and `right` speak of each row's best category."""
        closed_truth, closed_guess = hierarchy.close(truth), hierarchy.close(guessed)
        equal = np.count_nonzero(np.diff((closed_truth != closed_guess).indptr) == 0)
        bin_of = np.minimum(confidence * FINE_BINS, FINE_BINS - 1).astype(int)
        bins = np.array([np.bincount(bin_of, weights, FINE_BINS) for weights in (None, confidence, right)], float)
        return cls(_count(truth, guessed), _count(closed_truth, closed_guess), bins, np.array([truth.shape[0], equal]))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            self.exact + other.exact, self.closed + other.closed, self.bins + other.bins, self.rows + other.rows
        )

    def overall(self, multi_label: bool) -> dict[str, Any]:
        """Single-label scores are of exact paths, as in the Rakuten challenge. Multi-label ones are of closed sets."""
        counts, together = self.closed if multi_label else self.exact, _micro(self.closed)
        scores = {
            "rows": int(self.rows[0]),
            **_averages(counts, multi_label),
            "accuracy": float(self.rows[1] / self.rows[0]),
        }
        scores |= {f"hierarchical_{name}": value for name, value in together.items()}
        return scores | {
            "calibration_error": float(np.abs(self._coarse_bins[1] - self._coarse_bins[2]).sum() / self.rows[0])
        }

    def by_level(self, hierarchy: Hierarchy, multi_label: bool) -> list[dict[str, Any]]:
        levels = []
        for level in np.unique(hierarchy.levels[self.closed[1] > 0]):
            counts = self.closed[:, hierarchy.levels == level]
            accuracy = {} if multi_label else {"accuracy": _micro(counts)["recall"]}
            levels.append(
                {"level": int(level), "support": int(counts[1].sum()), **accuracy, **_averages(counts, multi_label)}
            )
        return levels

    def by_category(self, hierarchy: Hierarchy) -> list[dict[str, Any]]:
        """A category counts the rows of everything below it too."""
        precision, recall, f1 = _scores(self.closed)
        return [
            {
                "category": hierarchy.keys[node],
                "level": int(hierarchy.levels[node]),
                "support": int(self.closed[1, node]),
                "precision": float(precision[node]),
                "recall": float(recall[node]),
                "f1": float(f1[node]),
            }
            for node in np.flatnonzero(self.closed.any(axis=0))
        ]

    @property
    def _coarse_bins(self) -> np.ndarray:
        return self.bins.reshape(3, CALIBRATION_BINS, -1).sum(axis=2)

    def by_confidence(self) -> list[dict[str, Any]]:
        return [
            {
                "category": f"{(at + 1) / CALIBRATION_BINS:.3f}",
                "support": rows,
                "confidence": summed / rows,
                "accuracy": right / rows,
            }
            for at, (rows, summed, right) in enumerate(self._coarse_bins.T.tolist())
            if rows
        ]


def _count(truth: sparse.csr_array, guessed: sparse.csr_array) -> np.ndarray:
    return np.array(
        [np.bincount(marks.nonzero()[1], minlength=truth.shape[1]) for marks in (truth * guessed, truth, guessed)]
    )


def _scores(counts: np.ndarray) -> np.ndarray:
    """Precision, recall and F1; 0 where there is nothing to divide by."""
    hits, true, guesses = counts
    return np.array(
        [hits / np.maximum(guesses, 1), hits / np.maximum(true, 1), 2 * hits / np.maximum(true + guesses, 1)]
    )


def _named(scores: np.ndarray, prefix: str = "") -> dict[str, float]:
    return {f"{prefix}{name}": float(score) for name, score in zip(("precision", "recall", "f1"), scores, strict=True)}


def _micro(counts: np.ndarray) -> dict[str, float]:
    return _named(_scores(counts.sum(axis=1)))


def _averages(counts: np.ndarray, multi_label: bool) -> dict[str, float]:
    """Macro scores average over the true categories; on single-label data, like scikit-learn, over guessed ones too."""
    scores, present = _scores(counts), counts[1] > 0 if multi_label else counts.any(axis=0)
    weighted, macro = (
        _named(scores @ counts[1] / counts[1].sum(), "weighted_"),
        _named(scores[:, present].mean(axis=1), "macro_"),
    )
    if not multi_label:
        return weighted | {"macro_f1": macro["macro_f1"]}
    return _named(_scores(counts.sum(axis=1)), "micro_") | macro | {"weighted_f1": weighted["weighted_f1"]}
