"""Fitting and testing classifiers on many splits at once, one Spark task each."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn.metrics import precision_recall_fscore_support
from sklearn.model_selection import StratifiedKFold

from taxolake.lake.shipping import Shipped, ship
from taxolake.lake.warehouse import Warehouse
from taxolake.polysemy.classifiers import PaperClassifier, Recipe
from taxolake.polysemy.features import TermFeatures

FOLDS = 5


class Examples(NamedTuple):
    features: TermFeatures
    labels: np.ndarray


@dataclass(frozen=True)
class Trial:
    recipe: Recipe
    train: np.ndarray
    test: np.ndarray
    seed: int
    with_importances: bool = False


class Outcome(NamedTuple):
    scores: np.ndarray
    """Of the test rows."""
    importances: np.ndarray | None


def run_trials(lake: Warehouse, examples: Examples, trials: Sequence[Trial]) -> list[Outcome]:
    run = functools.partial(_run_trial, ship(lake.spark, examples))
    return lake.spark.sparkContext.parallelize(trials, len(trials)).map(run).collect()


def _run_trial(shipped: Shipped[Examples], trial: Trial) -> Outcome:
    features, labels = shipped.load()
    classifier = trial.recipe.new(trial.seed).fit(features[trial.train], np.asarray(labels[trial.train]))
    importances = None
    if trial.with_importances and isinstance(classifier, PaperClassifier):
        importances = permutation_importances(classifier, features[trial.test], labels[trial.test], trial.seed)
    return Outcome(classifier.scores(features[trial.test]), importances)


def permutation_importances(
    classifier: PaperClassifier, features: TermFeatures, labels: np.ndarray, seed: int
) -> np.ndarray:
    """For each column, the accuracy that is lost when its values are shuffled among the rows (Breiman, 2001)."""
    rows, random = features.matrix(classifier.features), np.random.default_rng(seed)

    def accuracy() -> float:
        return ((classifier.estimator.decision_function(rows) > 0) == labels).mean()

    whole, losses = accuracy(), np.empty(rows.shape[1])
    for column, values in enumerate(rows.T.copy()):
        rows[:, column] = random.permutation(values)
        losses[column] = whole - accuracy()
        rows[:, column] = values
    return losses


def cross_validate(lake: Warehouse, examples: Examples, recipes: Sequence[Recipe]) -> np.ndarray:
    """For each recipe, every example's score from the model that was fitted without its fold."""
    seed, labels = lake.settings.seed, examples.labels
    folds = list(StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(labels, labels))
    trials = [Trial(recipe, train, test, seed) for recipe in recipes for train, test in folds]
    scores = np.empty((len(recipes), len(labels)))
    for number, (trial, outcome) in enumerate(zip(trials, run_trials(lake, examples, trials), strict=True)):
        scores[number // FOLDS, trial.test] = outcome.scores
    return scores


def macro_scores(labels: np.ndarray, scores: np.ndarray) -> dict[str, float]:
    values = precision_recall_fscore_support(labels, scores > 0, average="macro", zero_division=0)
    return dict(zip(("precision", "recall", "f1"), map(float, values[:3]), strict=True))
