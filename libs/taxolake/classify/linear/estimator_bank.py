"""Parent nodes' models where the user chose a scikit-learn classifier. They give log-probabilities."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse, special

from taxolake.text.ngrams import Vectors

LEAST_PROBABILITY = 1e-4


class NodeEstimator(NamedTuple):
    features: np.ndarray
    """The n-grams of the node's rows: the estimators' columns."""
    choices: int
    multi_label: bool
    estimators: list[Any]
    """One, or one for each choice on multi-label data. Where the rows had one class, that class."""

    def probabilities(self, x: sparse.csr_array) -> np.ndarray:
        x = x[:, self.features]
        if self.multi_label:
            return np.column_stack([_probabilities(estimator, x, 2)[:, 1] for estimator in self.estimators])
        return _probabilities(self.estimators[0], x, self.choices)


@dataclass(frozen=True)
class EstimatorBank:
    width: int
    models: list[list[NodeEstimator]]
    """For each parent, one for each shard of its rows."""
    choices: list[int]

    def in_shards(self, max_bytes: int, ship: Any) -> "EstimatorBank":
        return self

    def score(self, x: Vectors, rows: np.ndarray, models: np.ndarray, places: np.ndarray, out: np.ndarray) -> None:
        matrix = sparse.csr_array((x.values, x.features, x.offsets.astype(np.int32)), shape=(len(x.known), self.width))
        for model in np.unique(models):
            pairs, choices = models == model, self.choices[model]
            shards = [shard.probabilities(matrix[rows[pairs]]) for shard in self.models[model]]
            mean = np.mean(shards, axis=0) if shards else 1 / choices
            out[places[pairs, None] + np.arange(choices)] = np.log(np.maximum(mean, LEAST_PROBABILITY))


def _probabilities(estimator: Any, x: sparse.csr_array, classes: int) -> np.ndarray:
    result = np.zeros((x.shape[0], classes))
    if isinstance(estimator, int):
        result[:, estimator] = 1
    elif hasattr(estimator, "predict_proba"):
        result[:, estimator.classes_] = estimator.predict_proba(x)
    elif hasattr(estimator, "decision_function"):
        margins = estimator.decision_function(x)
        margins = np.c_[-margins, margins] if margins.ndim == 1 else margins
        result[:, estimator.classes_] = special.softmax(3 * margins, axis=1)
    else:
        result[np.arange(len(result)), estimator.predict(x)] = 1
    return result
