"""Which predictions may be published under a precision target, judged by the held-out rows."""

from dataclasses import dataclass

import numpy as np

from taxolake.classify.decoding import Decoded

Z = 1.2816
"""Thresholds meet the target with 90% confidence, one-sided."""


@dataclass(frozen=True)
class TrackRecord:
    """How a model did on rows that it had not trained on."""

    confidence: np.ndarray
    right: np.ndarray
    level_confidence: np.ndarray
    """Rows by levels, for the proper prefixes of the predicted path; 0 elsewhere."""
    level_right: np.ndarray

    def thresholds(self, precision: float) -> "Thresholds":
        """The lowest that keep the promise for whole paths alone, and for all accepted rows together."""
        order = np.argsort(-self.confidence, kind="stable")
        confidence, hits = self.confidence[order], np.cumsum(self.right[order])
        ends_tie = np.diff(confidence, append=-1) != 0
        good = np.flatnonzero(ends_tie & (_lower_bound(hits, np.arange(1, len(hits) + 1)) >= precision))
        # The surplus of the sure rows must not carry in rows that are more likely wrong than right.
        floor = min(0.5, precision)
        whole = max(confidence[good[-1]], floor) if len(good) else np.inf
        rest = self.confidence < whole
        accepted, right = (~rest).sum(), self.right[~rest].sum()
        levels, level_right = self.level_confidence[rest], self.level_right[rest]
        for prefix in np.linspace(floor, 0.9995, 500):
            depth = _deepest(levels, prefix)
            backed = np.flatnonzero(depth)
            also_right = level_right[backed, depth[backed] - 1].sum()
            together = _lower_bound(right + also_right, accepted + len(backed)) if len(backed) else 0
            if also_right >= precision * len(backed) and together >= precision:
                return Thresholds(whole, prefix)
        return Thresholds(whole, np.inf)


@dataclass(frozen=True)
class Thresholds:
    whole: float
    prefix: float

    @property
    def accept_nothing(self) -> bool:
        return self.whole == self.prefix == np.inf

    def accepted_depth(self, decoded: Decoded, depth: np.ndarray) -> np.ndarray:
        """How many steps of each row's path are accepted: 0 sends it to review."""
        backed_off = _deepest(prefix_confidence(decoded, depth), self.prefix)
        return np.where(decoded.confidence >= self.whole, depth, backed_off) * (decoded.known > 0)


def prefix_confidence(decoded: Decoded, depth: np.ndarray) -> np.ndarray:
    return decoded.level_confidence * (np.arange(1, decoded.level_confidence.shape[1] + 1) < depth[:, None])


def _deepest(level_confidence: np.ndarray, threshold: float) -> np.ndarray:
    return np.cumprod(level_confidence >= threshold, axis=1).sum(axis=1)


def _lower_bound(hits: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """Wilson's score interval, with a continuity correction."""
    share = np.maximum(hits - 0.5, 0) / rows
    return (share + Z**2 / (2 * rows) - Z * np.sqrt(share * (1 - share) / rows + Z**2 / (4 * rows**2))) / (
        1 + Z**2 / rows
    )
