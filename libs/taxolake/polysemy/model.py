"""A trained polysemy model: its classifier, calibration, word vectors and sense inventory."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit
from sklearn.linear_model import LogisticRegression

from taxolake.lake.model_store import ModelContents
from taxolake.polysemy.classifiers import Classifier, Recipe
from taxolake.polysemy.context import KeyedVectors
from taxolake.polysemy.ground_truth import Labelled

_CLASSIFIER = "classifier."


@dataclass(frozen=True)
class Calibration:
    slope: float
    intercept: float

    def probabilities(self, scores: np.ndarray) -> np.ndarray:
        return expit(self.slope * scores.astype(np.float64) + self.intercept)


def calibrate(scores: np.ndarray, labels: np.ndarray, share: float) -> Calibration:
    """Platt's sigmoid on held-out scores, with its odds moved from the sample's share of positives to `share`."""
    spread = scores.std() or 1.0
    sigmoid = LogisticRegression().fit(scores[:, None] / spread, labels)
    intercept = sigmoid.intercept_[0] + logit(share) - logit(labels.mean())
    return Calibration(float(sigmoid.coef_[0, 0] / spread), float(intercept))


@dataclass(frozen=True)
class PolysemyModel:
    recipe: Recipe
    classifier: Classifier
    calibration: Calibration
    vectors: KeyedVectors
    inventory: Labelled
    graph_digest: int
    """Node numbers and the choice of words hold for this graph only."""

    def to_contents(self) -> ModelContents:
        description = {
            "recipe": asdict(self.recipe),
            "calibration": asdict(self.calibration),
            "graph_digest": self.graph_digest,
        }
        arrays = {_CLASSIFIER + name: array for name, array in self.classifier.to_arrays().items()}
        return ModelContents(description, arrays | self.vectors._asdict() | self.inventory._asdict())

    @classmethod
    def from_contents(cls, contents: ModelContents) -> Self:
        description, arrays = contents.description, contents.arrays
        recipe = Recipe(**description["recipe"])
        own = {name.removeprefix(_CLASSIFIER): array for name, array in arrays.items() if name.startswith(_CLASSIFIER)}
        return cls(
            recipe,
            recipe.new(seed=0).restore(own),
            Calibration(**description["calibration"]),
            KeyedVectors(*(arrays[name] for name in KeyedVectors._fields)),
            Labelled(*(arrays[name] for name in Labelled._fields)),
            description["graph_digest"],
        )
