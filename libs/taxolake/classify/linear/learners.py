"""How a node's model is trained inside a task: by our SVM, or by a scikit-learn classifier of the user's choice."""

import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning

from taxolake.classify.linear.bank import Weights
from taxolake.classify.linear.estimator import NodeSVC
from taxolake.classify.linear.estimator_bank import NodeEstimator
from taxolake.classify.node_tasks import Part
from taxolake.errors import TaxolakeError
from taxolake.lake.shipping import Shipped
from taxolake.settings.classify import LinearSettings
from taxolake.text.encoder import NgramsAndEmbedding
from taxolake.text.intrinsics import LANES
from taxolake.text.ngrams import Ngrams

MIN_STEP = 0.01
UNIT_OVERHEAD = 100_000
"""Setting up a model costs about as much as a sweep over this many values."""


@dataclass(frozen=True)
class _OnNgrams:
    ngrams: Shipped[Ngrams | NgramsAndEmbedding]
    width: int
    values_per_byte: float
    settings: LinearSettings

    def features(self, texts: list[str]) -> sparse.csr_array:
        return self.ngrams.load().matrix(texts)

    def cost(self, rows: float, text_bytes: float, choices: int) -> float:
        return UNIT_OVERHEAD + text_bytes * self.values_per_byte * (2 + np.ceil(choices / LANES))


class SvmLearner(_OnNgrams):
    block = LANES

    def memory(self, rows: float, text_bytes: float, choices: int) -> float:
        """The rows with their local features, a block's duals and weights, and the weights that are kept."""
        values = text_bytes * self.values_per_byte
        features = min(self.width, values / 2)
        return 12 * values + 200 * rows + 4 * LANES * features / 2 + 2 * min(values, features * choices)

    def fit(self, x: sparse.csr_array, marks: sparse.csr_array, seed: int) -> Weights:
        settings = self.settings
        model = NodeSVC(
            C=settings.cost,
            passes=settings.passes,
            min_step=MIN_STEP,
            min_weight=settings.min_weight,
            random_state=seed,
        )
        model.fit(x, marks)
        return Weights.of(model.coef_.T, model.intercept_)

    def merge(self, parts: list[Part], fit: int, choices: int) -> Weights:
        """Blocks of choices join exactly. Shards of rows are averaged."""
        blocks: dict[int, list[Weights]] = {}
        for part in parts:
            if part.fits[fit] is not None:
                blocks.setdefault(part.unit.first, []).append(part.fits[fit])
        if not blocks:
            return Weights(np.empty(0, np.int64), np.zeros(choices, np.float32))
        return Weights.side_by_side([Weights.mean(shards, self.settings.min_weight) for shards in blocks.values()])


@dataclass(frozen=True)
class EstimatorLearner(_OnNgrams):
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
