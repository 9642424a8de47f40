import numpy as np
import pytest
from scipy import sparse
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from taxolake.classify.linear.bank import WEIGHT_UNIT, Bank, Weights
from taxolake.classify.linear.estimator import NodeSVC
from taxolake.classify.linear.solver import solve
from taxolake.text.ngrams import Vectors


def problem(seed, classes):
    """Sparse rows in which most features occur once, as n-grams do."""
    random = np.random.default_rng(seed)
    x = sparse.hstack([sparse.random_array((150, width), density=6 / width, rng=random) for width in (30, 2000)])
    x = sparse.csr_array(x, dtype=np.float32)
    return x, random.permutation(150) % classes


@parametrize_with_checks([NodeSVC()])
def test_passes_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("seed", "classes", "cost"), [(0, 2, 1.0), (1, 5, 0.3), (2, 20, 2.0), (3, 35, 1.0)])
def test_finds_the_optimum_of_linear_svc(seed, classes, cost):
    x, y = problem(seed, classes)
    ours = NodeSVC(C=cost, passes=200).fit(x, y)
    theirs = LinearSVC(C=cost, tol=1e-8, max_iter=100_000).fit(x, y)
    np.testing.assert_allclose(ours.coef_.toarray(), theirs.coef_, atol=2e-4)
    np.testing.assert_allclose(ours.intercept_, theirs.intercept_, atol=2e-4)


@pytest.mark.parametrize(("seed", "weight"), [(5, 4.0), (6, 16.0)])
def test_weighted_positives_give_the_optimum_of_linear_svc(seed, weight):
    x, y = problem(seed, 4)
    marks = np.eye(4, dtype=bool)[y]
    weights, intercepts = solve(
        x, sparse.csr_array(marks), cost=0.5, positive_weight=weight, passes=500, min_step=0, min_weight=0, seed=0
    )
    for output in range(4):
        theirs = LinearSVC(C=0.5, class_weight={True: weight}, tol=1e-8, max_iter=100_000).fit(x, marks[:, output])
        np.testing.assert_allclose(weights.toarray()[:, output], theirs.coef_[0], atol=2e-4)
        np.testing.assert_allclose(intercepts[output], theirs.intercept_[0], atol=2e-4)


def test_blocks_of_classes_trained_apart_join_exactly():
    x, y = problem(4, 40)
    marks = sparse.csr_array(np.eye(40, dtype=bool)[y])

    def fit(columns):
        model = NodeSVC(passes=3, min_step=0.01, min_weight=0.02).fit(x, marks[:, columns])
        return Weights.of(model.coef_.T, model.intercept_)

    joined, whole = Weights.side_by_side([fit(slice(0, 16)), fit(slice(16, 40))]), fit(slice(0, 40))
    np.testing.assert_array_equal(joined.cells, whole.cells)
    np.testing.assert_array_equal(joined.intercepts, whole.intercepts)


@pytest.mark.parametrize("seed", range(3))
def test_a_bank_scores_like_the_mean_of_its_shards_matrices(seed):
    random = np.random.default_rng(seed)
    x, _ = problem(seed, 2)
    widths = [3, 1, 40]
    shards = [[sparse.random_array((2030, width), density=0.14, rng=random) for _ in range(2)] for width in widths]
    signed = [[first, -second] for first, second in shards]
    bank = Bank.of([Weights.mean([Weights.of(part, np.ones(part.shape[1])) for part in pair], 0) for pair in signed])
    rows, models = random.integers(150, size=60), random.integers(3, size=60)
    out = np.zeros((60, 40), np.float32)
    bank.score(
        Vectors(x.data, x.indices, x.indptr.astype(np.int64), None), rows, models, np.arange(60) * 40, out.ravel()
    )
    for row, model, scores in zip(rows, models, out, strict=True):
        expected = x[[row]].toarray()[0] @ (sum(signed[model]).toarray() / 2) + 1
        np.testing.assert_allclose(scores[: widths[model]], expected, atol=8 * WEIGHT_UNIT)
