import json

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from taxolake import TaxolakeError
from taxolake.polysemy import classifiers, kernel
from taxolake.polysemy.classifiers import Recipe
from taxolake.polysemy.context import KeyedVectors
from taxolake.polysemy.features import TermFeatures
from taxolake.polysemy.ground_truth import Labelled, balanced_sample
from taxolake.polysemy.model import Calibration, PolysemyModel, calibrate
from taxolake.polysemy.study import distance_correlation, split_rows
from taxolake.polysemy.trials import permutation_importances
from tests.spies import results_of

RANDOM = np.random.default_rng(0)
LABELS = RANDOM.random(600) < 0.5
FEATURES = TermFeatures(
    *(RANDOM.standard_normal((600, width), np.float32) for width in (6, 3, 8, 4, 3, 5, 16)),
    RANDOM.integers(9, size=(600, 3)).astype(np.uint32),
)
FEATURES.topological[:, 2] += 4 * LABELS


@pytest.mark.parametrize(
    ("name", "feature_set"),
    [
        *[(name, "all") for name in ("kernel", "adaboost", "boosting", "random")],
        *[pytest.param("neural", name, marks=pytest.mark.slow) for name in ("all", "topological")],
    ],
)
def test_each_classifier_learns_and_survives_storage(name, feature_set):
    if name == "neural":
        pytest.importorskip("torch")
    recipe = Recipe(name, feature_set)
    fitted = recipe.new(seed=3).fit(FEATURES[:400], LABELS[:400])
    scores = fitted.scores(FEATURES[400:])
    assert ((scores > 0) == LABELS[400:]).mean() == pytest.approx(0.5 if name == "random" else 1, abs=0.1)
    nothing = np.empty(0)
    contents = PolysemyModel(
        recipe, fitted, Calibration(1, 0), KeyedVectors(nothing, nothing), Labelled(nothing, nothing), 5
    ).to_contents()
    assert json.loads(json.dumps(contents.description)) == contents.description
    assert PolysemyModel.from_contents(contents).classifier.scores(FEATURES[500:]) == pytest.approx(
        scores[100:], abs=1e-4
    )


def test_the_kernel_classifier_splits_what_it_cannot_solve_at_once(monkeypatch):
    monkeypatch.setattr(kernel, "MAX_SOLVED_AT_ONCE", 150)
    solved = results_of(monkeypatch, kernel, "_solve")
    scores = Recipe().new(0).fit(FEATURES[:400], LABELS[:400]).scores(FEATURES[400:])
    assert [len(duals) for duals in solved] == [134, 133, 133]
    assert ((scores > 0) == LABELS[400:]).mean() > 0.9


def test_recipes_that_cannot_work_are_refused(monkeypatch):
    monkeypatch.setattr(classifiers, "has_torch", lambda: False)
    for recipe, message in [
        (Recipe("neural"), "extra"),
        (Recipe("kernel", "textual"), "all features"),
        (Recipe("x"), "one of"),
    ]:
        with pytest.raises(TaxolakeError, match=message):
            recipe.check()


def test_permutation_importance_finds_the_telling_column():
    fitted = Recipe("boosting").new(0).fit(FEATURES[:400], LABELS[:400])
    importances = permutation_importances(fitted, FEATURES[400:], LABELS[400:], seed=0)
    assert importances[2] > 0.3 > 0.05 > np.delete(importances, 2).max()


def test_calibration_recovers_the_true_share_from_a_balanced_sample():
    random = np.random.default_rng(1)
    labels = random.random(40_000) < 0.1
    scores = random.standard_normal(len(labels)) + 2 * labels - 1
    sample = balanced_sample(Labelled(np.arange(len(labels)), labels), "list", 6000, seed=0)
    assert (len(set(sample.nodes)), sample.polysemous.sum()) == (6000, 3000)
    assert (scores > 0).mean() > 0.2
    assert calibrate(scores[sample.nodes], sample.polysemous, 0.1).probabilities(scores).mean() == pytest.approx(
        0.1, abs=0.005
    )


@pytest.mark.parametrize("seed", range(4))
def test_distance_correlation_matches_its_definition(seed):
    random = np.random.default_rng(seed)
    labels = random.random(200) < 0.2 * (seed + 1)
    values = (random.standard_normal(200) * (1 + seed * labels)).round(1)
    distances = (cdist(column[:, None], column[:, None]) for column in (values, labels))
    a, b = (matrix - matrix.mean(axis=0) - matrix.mean(axis=1)[:, None] + matrix.mean() for matrix in distances)
    expected = np.sqrt((a * b).mean() / np.sqrt((a * a).mean() * (b * b).mean()))
    assert distance_correlation(values, labels) == pytest.approx(expected)
    assert distance_correlation(np.ones(200), labels) == 0


def test_the_study_splits_85_10_5():
    parts = split_rows(LABELS, seed=0)
    assert [len(part) for part in parts] == [510, 60, 30]
    assert sorted(np.concatenate(parts)) == list(range(600))
