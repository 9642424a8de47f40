"""Training the parents' models with a scikit-learn classifier of the user's choice."""

import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from taxolake.classify.linear.estimator_bank import NodeEstimator
from taxolake.classify.linear.learners import NgramLearner
from taxolake.classify.node_tasks import Part
from taxolake.errors import TaxolakeError
from taxolake.settings.classify import LinearSettings


@dataclass(frozen=True)
class EstimatorLearner(NgramLearner):
    estimator: Any
    multi_label: bool
    block = None

    def memory(self, rows: float, text_bytes: float, choices: int) -> float:
        """A guess: a copy of the rows in float64, and a few dense copies of the weights."""
        values = text_bytes * self.values_per_byte
        return 32 * values + 32 * choices * (rows + min(self.width, values / 4))

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> NodeEstimator:
        used = np.flatnonzero(np.bincount(x.indices, minlength=1)).astype(np.int32)
        used = used if len(used) else np.zeros(1, np.int32)
        x, targets = x[:, used], marks.toarray().T if self.multi_label else [marks.argmax(axis=1)]
        return NodeEstimator(
            used, marks.shape[1], self.multi_label, [self._fit(x, y.astype(int), seed) for y in targets]
        )

    def merge(self, parts: list[Part], fit: int, choices: int) -> list[NodeEstimator]:
        return [part.fits[fit] for part in parts if part.fits[fit] is not None]

    def _fit(self, x: sparse.csr_array, y: np.ndarray, seed: int) -> Any:
        if (y == y[0]).all():
            return int(y[0])
        estimator = clone(self.estimator)
        if estimator.get_params().get("random_state", 0) is None:
            estimator.set_params(random_state=seed)
        try:
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                warnings.filterwarnings("ignore", "The number of unique classes")
                return estimator.fit(x, y)
        except (TypeError, ValueError) as error:
            raise TaxolakeError(f"linear.node_classifier can't train on sparse n-grams: {error}") from error


def node_estimator(settings: LinearSettings) -> Any:
    module, _, name = str(settings.node_classifier).rpartition(".")
    try:
        kind = getattr(import_module(module), name)
        if not (
            isinstance(kind, type)
            and hasattr(kind, "fit")
            and is_classifier(estimator := kind(**settings.node_parameters))
        ):
            raise TypeError("it is not a classifier")
    except (ImportError, AttributeError, TypeError) as error:
        raise TaxolakeError(f"Can't use {settings.node_classifier} as linear.node_classifier: {error}") from error
    return estimator
