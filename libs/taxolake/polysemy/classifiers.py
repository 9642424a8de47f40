"""The classifiers by name. Each gives a score that is positive for polysemous terms, and is stored as arrays."""

import importlib.util
import zlib
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np

from taxolake.errors import TaxolakeError
from taxolake.lake import estimator_bytes
from taxolake.polysemy.features import FEATURE_SETS, TermFeatures
from taxolake.polysemy.kernel import KernelClassifier
from taxolake.polysemy.network import NARROW, WIDE, Network

PAPER_CLASSIFIERS = ("random", "neural", "adaboost", "boosting")
CLASSIFIERS = ("kernel", *PAPER_CLASSIFIERS)


class Classifier(Protocol):
    def fit(self, features: TermFeatures, labels: np.ndarray) -> Self: ...
    def scores(self, features: TermFeatures) -> np.ndarray: ...
    def to_arrays(self) -> dict[str, np.ndarray]: ...
    def restore(self, arrays: dict[str, np.ndarray]) -> Self: ...


@dataclass(frozen=True)
class Recipe:
    classifier: str = "kernel"
    features: str = "all"

    def check(self) -> None:
        if self.classifier not in CLASSIFIERS or self.features not in FEATURE_SETS:
            raise TaxolakeError(
                f"--classifier is one of {', '.join(CLASSIFIERS)}, and --features one of {', '.join(FEATURE_SETS)}."
            )
        if self.classifier == "kernel" and self.features != "all":
            raise TaxolakeError("The kernel classifier uses all features. With --features, name another --classifier.")
        if self.classifier == "neural" and not has_torch():
            raise TaxolakeError("The neural classifier needs PyTorch: install the extra, `pip install '.[neural]'`.")

    def new(self, seed: int) -> Classifier:
        return KernelClassifier() if self.classifier == "kernel" else PaperClassifier(self, seed)


BASELINE = Recipe("boosting", "length and degree")


def has_torch() -> bool:
    return importlib.util.find_spec("torch") is not None


class PaperClassifier:
    """One of the paper's four, on one matrix of features."""

    def __init__(self, recipe: Recipe, seed: int) -> None:
        self.features, self.estimator = recipe.features, _estimator(recipe, seed)

    def fit(self, features: TermFeatures, labels: np.ndarray) -> Self:
        self.estimator.fit(features.matrix(self.features), labels)
        return self

    def scores(self, features: TermFeatures) -> np.ndarray:
        return self.estimator.decision_function(features.matrix(self.features))

    def to_arrays(self) -> dict[str, np.ndarray]:
        if isinstance(self.estimator, Network | _Coin):
            return self.estimator.weights
        return {"estimator": estimator_bytes.to_bytes(self.estimator)}

    def restore(self, arrays: dict[str, np.ndarray]) -> Self:
        if isinstance(self.estimator, Network | _Coin):
            self.estimator.weights = arrays
        else:
            self.estimator = estimator_bytes.from_bytes(arrays["estimator"])
        return self


class _Coin:
    """The random baseline. It hashes each row, so that a term's toss does not depend on its batch."""

    def __init__(self, seed: int) -> None:
        self.weights = {"seed": np.array([seed])}

    def fit(self, rows: np.ndarray, labels: np.ndarray) -> Self:
        return self

    def decision_function(self, rows: np.ndarray) -> np.ndarray:
        return np.array([zlib.crc32(row.tobytes(), int(self.weights["seed"][0])) for row in rows]) / 2**32 - 0.5


def _estimator(recipe: Recipe, seed: int) -> Any:
    from sklearn.ensemble import AdaBoostClassifier, HistGradientBoostingClassifier

    match recipe.classifier:
        case "random":
            return _Coin(seed)
        case "neural":
            return Network(NARROW if recipe.features == "topological" else WIDE, seed)
        case "adaboost":
            return AdaBoostClassifier(random_state=seed)
    return HistGradientBoostingClassifier(max_depth=3, min_samples_leaf=5, early_stopping=False, random_state=seed)
