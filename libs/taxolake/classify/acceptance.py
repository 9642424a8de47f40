"""Which predictions may be published under a precision target, judged by the held-out rows."""

import itertools
from dataclasses import dataclass

import numpy as np

from taxolake.classify.decoding import Decoded
from taxolake.classify.familiarity import DOUBTFUL

Z_SCORES = 1.645, 1.282
"""The promise holds with 90% confidence. It rests on two thresholds, so each is sought with 95%. Where that finds none,
90% will do: the rows are then all near the target or under it, and a threshold has few chances to pass by luck."""
FEW_PRODUCTS = 500
"""Under this, calibration itself follows the luck of the sample, and only the stricter bound is used."""


@dataclass(frozen=True)
class TrackRecord:
    """How a model did on rows that it had not trained on."""

    confidence: np.ndarray
    right: np.ndarray
    level_confidence: np.ndarray
    """Rows by levels, for the proper prefixes of the predicted path; 0 elsewhere."""
    level_right: np.ndarray
    units: np.ndarray | None = None
    """Rows with one number, from 0, are right or wrong together, and count as one. By default each is its own."""
    familiarity: np.ndarray | None = None

    @property
    def unit_count(self) -> int:
        return len(self.right if self.units is None else np.unique(self.units))

    def thresholds(self, precision: float) -> "Thresholds":
        """The lowest that keep the promise for whole paths alone, and for all accepted rows together."""
        units = np.arange(len(self.right)) if self.units is None else self.units
        familiarity = np.ones(len(self.right)) if self.familiarity is None else self.familiarity
        confidence, levels = _eligible(self.confidence, self.level_confidence, familiarity, precision)
        # The surplus of the sure rows must not carry in rows that are more likely wrong than right.
        floor, z_scores = min(0.5, precision), Z_SCORES[: 1 if self.unit_count < FEW_PRODUCTS else 2]
        whole = max(_lowest_threshold(confidence, self.right, units, precision, z_scores), floor)
        is_whole, rest = confidence >= whole, np.flatnonzero(confidence < whole)
        whole_hits, levels = self.right[is_whole].sum(), levels[rest]
        for z, prefix in itertools.product(z_scores, np.linspace(floor, 0.9995, 500)):
            depth = _deepest(levels, prefix)
            backed_off = rest[depth > 0]
            hits = self.level_right[backed_off, depth[depth > 0] - 1].sum()
            if not len(backed_off) or hits < precision * len(backed_off):
                continue
            sizes = np.bincount(np.r_[units[is_whole], units[backed_off]])
            if _lower_bound(whole_hits + hits, sizes.sum(), (sizes**2).sum(), z) >= precision:
                return Thresholds(precision, whole, prefix)
        return Thresholds(precision, whole, np.inf)


@dataclass(frozen=True)
class Thresholds:
    precision: float
    whole: float
    prefix: float
    for_variants: "Thresholds | None" = None
    """Those of variants of the training rows, where the model has a record of such. Else these serve all rows."""

    @property
    def accept_nothing(self) -> bool:
        """Of new products."""
        return self.whole == self.prefix == np.inf

    def accepted_depth(self, decoded: Decoded, depth: np.ndarray) -> np.ndarray:
        """How many steps of each row's path are accepted: 0 sends it to review."""
        prefixes = prefix_confidence(decoded, depth)
        confidence, prefixes = _eligible(decoded.confidence, prefixes, decoded.familiarity, self.precision)
        accepted = np.where(confidence >= self.whole, depth, _deepest(prefixes, self.prefix)) * (decoded.known > 0)
        if self.for_variants is None:
            return accepted
        return np.where(decoded.is_variant, self.for_variants.accepted_depth(decoded, depth), accepted)


def prefix_confidence(decoded: Decoded, depth: np.ndarray) -> np.ndarray:
    return decoded.level_confidence * (np.arange(1, decoded.level_confidence.shape[1] + 1) < depth[:, None])


def _eligible(
    confidence: np.ndarray, prefixes: np.ndarray, familiarity: np.ndarray, precision: float
) -> tuple[np.ndarray, np.ndarray]:
    """Both confidences, with -1 where a row may belong to no category at all, which no held-out row does."""
    doubtful = familiarity < DOUBTFUL
    return np.where(doubtful & (confidence < precision), -1, confidence), np.where(doubtful[:, None], -1, prefixes)


def _lowest_threshold(
    confidence: np.ndarray, right: np.ndarray, units: np.ndarray, precision: float, z_scores: tuple[float, ...]
) -> float:
    """The rows above it must claim the target as well as reach it, so that a run of luck alone sets none."""
    order = np.argsort(-confidence, kind="stable")
    confidence, rows = confidence[order], np.arange(1, len(order) + 1)
    squares = np.cumsum(2 * _earlier_repeats(units[order]) + 1)
    claimed = np.cumsum(confidence) >= precision * rows
    ends_tie = np.diff(confidence, append=-1) != 0
    for z in z_scores:
        reached = _lower_bound(np.cumsum(right[order]), rows, squares, z) >= precision
        if (passing := reached & claimed & ends_tie).any():
            return confidence[passing].min()
    return np.inf


def _earlier_repeats(values: np.ndarray) -> np.ndarray:
    """For each value, how often it occurs before."""
    order, repeats = np.argsort(values, kind="stable"), np.empty(len(values), np.int64)
    repeats[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return repeats


def _deepest(level_confidence: np.ndarray, threshold: float) -> np.ndarray:
    return np.cumprod(level_confidence >= threshold, axis=1).sum(axis=1)


def _lower_bound(hits: np.ndarray, rows: np.ndarray, squared_unit_sizes: np.ndarray, z: float) -> np.ndarray:
    """Wilson's score interval with a continuity correction, at Kish's effective sample size."""
    size = rows**2 / squared_unit_sizes
    share = np.maximum(hits / rows - 0.5 / size, 0)
    margin = z * np.sqrt(share * (1 - share) / size + z**2 / (4 * size**2))
    return (share + z**2 / (2 * size) - margin) / (1 + z**2 / size)
