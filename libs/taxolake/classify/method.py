"""What every classification method provides. Calibration, decoding, storage and scoring on Spark are shared."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import pyarrow as pa

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy

if TYPE_CHECKING:
    from taxolake.classify.training_set import TrainingSet
    from taxolake.lake.model_contents import ModelContents
    from taxolake.lake.shipping import Shipped

# Imported on first use: only the networks need torch.
METHODS = {
    "linear": "linear.method:Linear",
    "two-step-forest": "papers.two_step:TwoStepForest",
    "two-step-neural": "papers.two_step:TwoStepNeural",
    "two-step-hybrid": "papers.two_step:TwoStepHybrid",
    "level-fc": "papers.level_based:LevelFc",
    "level-mlp": "papers.level_based:LevelMlp",
    "hmc-lmlp": "papers.level_based:HmcLmlp",
    "shl": "papers.level_based:Shl",
    "spl": "papers.level_based:Spl",
    "hr-svm": "papers.hr_svm:HrSvm",
}


@dataclass(frozen=True)
class Candidates:
    """The nodes worth considering for each text. Row r owns the entries from `offsets[r]` to `offsets[r + 1]`.

    On single-label data they are distinct outcomes: nodes that are some training row's own label, inner ones
    included. On multi-label data they are any nodes. A node that is not listed is taken to be wrong.
    Every text has a candidate, even the empty one.
    """

    offsets: np.ndarray
    nodes: np.ndarray
    evidence: np.ndarray
    """Entries by kinds of evidence, float32. The first column is the method's own verdict: the log-probability or
    score of the whole path on single-label data, the node's logit or margin on multi-label data. Calibration learns
    how to weigh any further columns."""
    known: np.ndarray
    """For each text, the share of its words or n-grams that occur in the training rows; 0 if no word does."""

    @classmethod
    def concatenate(cls, parts: "list[Candidates]") -> "Candidates":
        sizes = np.concatenate([np.diff(part.offsets) for part in parts])
        arrays = (np.concatenate([getattr(part, name) for part in parts]) for name in ("nodes", "evidence", "known"))
        return cls(np.r_[0, np.cumsum(sizes)], *arrays)

    def take(self, rows: np.ndarray) -> "Candidates":
        sizes = np.diff(self.offsets)[rows]
        offsets = np.r_[0, np.cumsum(sizes)]
        entries = np.arange(offsets[-1]) + np.repeat(self.offsets[rows] - offsets[:-1], sizes)
        return Candidates(offsets, self.nodes[entries], self.evidence[entries], self.known[rows])

    @property
    def rows(self) -> np.ndarray:
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


class Scorer(ABC):
    """A fitted method. It is shipped to executors with joblib, so its big parts should be NumPy arrays."""

    cross_validates: ClassVar[bool] = False
    """Whether it is cheap enough to fit once for each fold of a small set, instead of giving up held-out rows."""

    @classmethod
    @abstractmethod
    def fit(cls, data: "TrainingSet") -> Self:
        """Train on `data.rows`, on executors."""

    @classmethod
    def fit_folds(cls, data: "TrainingSet") -> list[Self]:
        """The scorer of `fit`, then one for each of `data.folds` that has not seen the rows of that fold."""
        raise NotImplementedError

    @abstractmethod
    def score(self, texts: pa.Array) -> Candidates:
        """For a batch of texts, none null. A text's result does not depend on its batch. No Spark."""

    @abstractmethod
    def contents(self) -> "ModelContents":
        """Everything but the hierarchy, for the model store."""

    @classmethod
    @abstractmethod
    def restore(cls, contents: "ModelContents", hierarchy: Hierarchy) -> Self: ...

    @property
    def default_weights(self) -> np.ndarray | None:
        """How to weigh the kinds of evidence before calibration has seen a row. By default, the first alone."""
        return None

    def widened(self, candidates: int) -> Self:
        """A scorer that lists this many candidates where there are so many, for one that otherwise prunes."""
        return self

    def in_shards(self, max_bytes: int, ship: "Callable[[Any], Shipped[Any]]") -> Self:
        """A scorer with the same answers that has handed its big parts to `ship`, in pieces of at most `max_bytes`."""
        return self

    def explain(self, text: str, node: int) -> list[str]:
        """The words that speak most for a node, where the method can tell."""
        return []


def scorer_class(method: str) -> type[Scorer]:
    if method not in METHODS:
        raise TaxolakeError(f"There is no method {method!r}. The methods: {', '.join(METHODS)}.")
    module, name = METHODS[method].split(":")
    try:
        return getattr(import_module(f"taxolake.classify.{module}"), name)
    except ModuleNotFoundError as error:
        if error.name != "torch":
            raise
        raise TaxolakeError(
            f"The method {method} needs PyTorch: install the extra, `pip install '.[neural]'`."
        ) from None
