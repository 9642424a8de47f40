"""The solver of the node models, as a scikit-learn estimator."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.preprocessing import LabelBinarizer
from sklearn.utils import Tags, check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from taxolake.classify.linear.solver import solve


class NodeSVC(ClassifierMixin, BaseEstimator):
    """A one-against-rest linear SVM with the squared hinge loss, for many classes and sparse rows.

    It solves the problem of `LinearSVC` by dual coordinate descent (Hsieh et al., 2008), sixteen classes at a time.
    It makes `passes` sweeps, skips dual steps up to `min_step`, and drops weights up to `min_weight`.
    `y` holds classes, or is an indicator matrix for multi-label data. `coef_` is sparse.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        passes: int = 100,
        min_step: float = 0.0,
        min_weight: float = 0.0,
        intercept_scaling: float = 1.0,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.passes = passes
        self.min_step = min_step
        self.min_weight = min_weight
        self.intercept_scaling = intercept_scaling
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, accept_sparse="csr", dtype=np.float32, multi_output=True)
        if sparse.issparse(y):
            self.classes_, self.multi_label_, positive = np.arange(y.shape[1]), True, y
        else:
            y = column_or_1d(y, warn=True) if y.shape[1:] == (1,) else y
            check_classification_targets(y)
            binarizer = LabelBinarizer(sparse_output=True).fit(y)
            self.classes_, positive = binarizer.classes_, binarizer.transform(y)
            self.multi_label_ = binarizer.y_type_.startswith("multilabel")
        weights, self.intercept_ = solve(
            sparse.csr_array(X),
            sparse.csc_array(positive != 0),
            cost=float(self.C),
            passes=self.passes,
            min_step=float(self.min_step),
            min_weight=float(self.min_weight),
            bias=float(self.intercept_scaling),
            seed=int(check_random_state(self.random_state).randint(2**31)),
        )
        self.coef_ = weights.T
        return self

    def decision_function(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float64, reset=False)
        scores = (sparse.csr_array(X) @ self.coef_.T).toarray() + self.intercept_
        return scores[:, 0] if scores.shape[1] == 1 and not self.multi_label_ else scores

    def predict(self, X: Any) -> np.ndarray:
        scores = self.decision_function(X)
        if self.multi_label_:
            return (scores > 0).astype(int)
        if scores.ndim == 1:
            return self.classes_[np.minimum(scores > 0, len(self.classes_) - 1)]
        return self.classes_[scores.argmax(axis=1)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.classifier_tags.multi_label = True
        return tags
