"""How like its training rows a text is to a model. Confidence can't say: it only weighs categories against others."""

from dataclasses import dataclass

import numpy as np

from taxolake.classify.method import Candidates

UNFAMILIAR = 0.05
"""Below this familiarity, a row is reported as unfamiliar."""
DOUBTFUL = 0.15
"""Below this, a row is accepted only as a whole path, and only if its own confidence meets the target."""
MIN_ROWS = 100
MIN_SPREAD = 0.1
_RANKS = np.linspace(0, 1, 101)


@dataclass(frozen=True)
class Familiarity:
    """Ranks a text among the held-out products: by how much of it training saw, and by its best category's score."""

    weights: np.ndarray
    percentiles: np.ndarray

    @classmethod
    def fit(cls, held_out: Candidates) -> "Familiarity | None":
        if len(held_out.known) < MIN_ROWS:
            return None
        signs = _signs(held_out)
        weights = 1 / np.maximum(signs.std(axis=0), MIN_SPREAD)
        return cls(weights, np.quantile((signs * weights).sum(axis=1), _RANKS))

    def of(self, found: Candidates) -> np.ndarray:
        """For each text, the share of held-out rows that were no more familiar, in whole percent."""
        exceeded = np.searchsorted(self.percentiles[1:], (_signs(found) * self.weights).sum(axis=1), side="right")
        return _RANKS[exceeded].round(2)


def _signs(found: Candidates) -> np.ndarray:
    return np.c_[found.known, np.maximum.reduceat(found.evidence[:, 0], found.offsets[:-1])].astype(np.float64)
