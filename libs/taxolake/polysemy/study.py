"""Tables 2 and 3 of Faralli et al. (2019) for one ground truth: the classifiers compared, and each feature's worth."""

import itertools
from typing import Any

import numpy as np
from sklearn.model_selection import train_test_split

from taxolake.graph.neighbourhoods import FEATURES
from taxolake.lake.warehouse import Warehouse
from taxolake.polysemy.classifiers import BASELINE, PAPER_CLASSIFIERS, Recipe, has_torch
from taxolake.polysemy.features import FEATURE_SETS, TEXTUAL_SUMMARIES
from taxolake.polysemy.trials import Examples, Trial, macro_scores, run_trials

SPLITS = 5
TRAIN_SHARE, TEST_SHARE = 0.85, 0.05

Rows = list[dict[str, Any]]


def run_study(lake: Warehouse, examples: Examples) -> tuple[Rows, Rows]:
    """Without PyTorch there is no network, and the importances are those of gradient boosting."""
    classifiers = [name for name in PAPER_CLASSIFIERS if name != "neural" or has_torch()]
    recipes = [*itertools.starmap(Recipe, itertools.product(classifiers, FEATURE_SETS)), BASELINE, Recipe()]
    explained = Recipe("neural" if has_torch() else "boosting")
    seeds = range(lake.settings.seed, lake.settings.seed + SPLITS)
    splits = [split_rows(examples.labels, seed) for seed in seeds]
    trials = [
        # Only the network uses the validation rows, which it expects last.
        Trial(
            recipe,
            np.append(train, validation) if recipe.classifier == "neural" else train,
            test,
            seed,
            recipe == explained,
        )
        for recipe in recipes
        for seed, (train, validation, test) in zip(seeds, splits, strict=True)
    ]
    done = list(zip(trials, run_trials(lake, examples, trials), strict=True))
    comparison = []
    for recipe in recipes:
        scores = [
            macro_scores(examples.labels[trial.test], outcome.scores)
            for trial, outcome in done
            if trial.recipe == recipe
        ]
        row: dict[str, Any] = {"classifier": recipe.classifier, "features": recipe.features}
        for name in scores[0]:
            values = np.array([score[name] for score in scores])
            row |= {name: float(values.mean()), f"{name}_sd": float(values.std(ddof=1))}
        comparison.append(row)
    importances = np.array([outcome.importances for trial, outcome in done if trial.with_importances])
    return comparison, [row | {"importance_of": explained.classifier} for row in _feature_rows(examples, importances)]


def split_rows(labels: np.ndarray, seed: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Train, validation and test rows: 85%, 10% and 5%, each as balanced as the whole."""
    test_size = max(2, round(TEST_SHARE * len(labels)))
    rest, test = train_test_split(np.arange(len(labels)), test_size=test_size, stratify=labels, random_state=seed)
    train_size = min(round(TRAIN_SHARE * len(labels)), len(rest) - 2)
    train, validation = train_test_split(rest, train_size=train_size, stratify=labels[rest], random_state=seed)
    return train, validation, test


def _feature_rows(examples: Examples, importances: np.ndarray) -> Rows:
    """A row for each named feature, then the mean, least and greatest values over the vector's dimensions."""
    columns, labels = examples.features.matrix("all").T.astype(np.float64), examples.labels
    measures = {
        "pearson": np.array([np.corrcoef(column, labels)[0, 1] if np.ptp(column) else 0 for column in columns]),
        "distance_correlation": np.array([distance_correlation(column, labels) for column in columns]),
        "importance": importances.mean(axis=0),
        "importance_sd": importances.std(axis=0, ddof=1),
    }
    names = [*FEATURES, *TEXTUAL_SUMMARIES]
    rows = [
        {"feature": name} | {key: float(values[place]) for key, values in measures.items()}
        for place, name in enumerate(names)
    ]
    return rows + [
        {"feature": f"vector {summary.__name__}"}
        | {key: float(summary(values[len(names) :])) for key, values in measures.items()}
        for summary in (np.mean, np.min, np.max)
    ]


def distance_correlation(values: np.ndarray, labels: np.ndarray) -> float:
    """Székely's distance correlation with a boolean label, by sorting rather than from all pairs."""
    distances = _distance_sums(values)
    share, size = labels.mean(), len(values)
    within = [_distance_sums(values[labels == label]).sum() / size**2 for label in (True, False)]
    between = (distances.sum() / size**2 - sum(within)) / 2
    covariance = 4 * share * (1 - share) * between - 2 * (1 - share) ** 2 * within[0] - 2 * share**2 * within[1]
    variance = 2 * values.var() - 2 * ((distances / size) ** 2).mean() + (distances.mean() / size) ** 2
    if variance <= 1e-18:
        return 0.0
    return float(np.sqrt(max(covariance, 0) / (np.sqrt(variance) * 2 * share * (1 - share))))


def _distance_sums(values: np.ndarray) -> np.ndarray:
    """Each value's summed distance to all of them, in ascending order of value."""
    ordered = np.sort(values)
    return (2 * np.arange(1, len(ordered) + 1) - len(ordered)) * ordered + ordered.sum() - 2 * ordered.cumsum()
