"""`compare`: methods side by side, trained and scored on the same rows. No model is stored."""

import contextlib
import statistics
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.families import Families, find_families
from taxolake.classify.fitting import fit_classifier
from taxolake.classify.folds import with_folds
from taxolake.classify.method import scorer_class
from taxolake.classify.scoring import SparkClassifier
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.folder import Folder
from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import stored_hierarchy

SPLIT_FOLDS, MAX_FOLDS = 5, 20
PART_OF_DATA = "The training part"
"""Stands for the data set's name, so that no method reads feature tables that were made from the test rows too."""
SINGLE_LABEL_SCORES = "weighted_f1", "accuracy", "macro_f1", "hierarchical_f1"
MULTI_LABEL_SCORES = "micro_f1", "macro_f1", "micro_precision", "micro_recall"


class _Split(NamedTuple):
    dataset: str
    train: Families
    test: DataFrame


@job("compare")
def compare(
    lake: Warehouse,
    data: Data,
    *,
    methods: Sequence[str],
    test: Data | None = None,
    folds: int | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Score each method on `test`, or by cross-validation over `folds`, or else on a stratified fifth of `data`.

    A product's variants share a fold. Figures are means over the folds; `spread` is the standard deviation of the
    first score. `options` are those of `CatalogOptions`.
    """
    methods = list(dict.fromkeys([methods] if isinstance(methods, str) else methods))
    _check(methods, test, folds)
    with contextlib.ExitStack() as stack:
        dataset = stack.enter_context(open_data(lake, data, **options))
        scratch = stack.enter_context(lake.scratch())
        families = find_families(lake, dataset.rows, scratch)
        if test:
            tested = stack.enter_context(open_data(lake, test, **options))
            splits, tested_on = [_Split(dataset.name, families, tested.rows)], tested.name
        else:
            splits = _stratified(dataset, families, folds or SPLIT_FOLDS, scratch)[: folds or 1]
            tested_on = f"{folds} stratified folds" if folds else "a stratified fifth"
        declared = stored_hierarchy(lake, dataset.name, declared_only=True)
        results = [_summary(method, [_run(lake, method, split, declared) for split in splits]) for method in methods]
    return dataset.counts | {"tested_on": tested_on, "methods": results}


def _check(methods: list[str], test: Data | None, folds: int | None) -> None:
    if not methods:
        raise TaxolakeError("Name the methods to compare, such as --method linear --method hr-svm.")
    for method in methods:
        scorer_class(method)
    if test and folds is not None:
        raise TaxolakeError("Give --test or --folds, not both.")
    if folds is not None and not 2 <= folds <= MAX_FOLDS:
        raise TaxolakeError(f"--folds must be from 2 to {MAX_FOLDS}, not {folds}.")


def _stratified(dataset: Dataset, families: Families, folds: int, scratch: Folder) -> list[_Split]:
    lake, rows = dataset.lake, families.rows
    too_few = f"{dataset.name} has too few different labelled products to split into {folds} folds."
    with lake.step("Drawing folds"):
        if rows.isEmpty():
            raise TaxolakeError(f"{too_few} Name the labels with --label-column.")
        rows = with_folds(lake, rows, dataset.hierarchy, folds, scratch)
        if rows.select("test_fold").distinct().count() < folds:
            raise TaxolakeError(too_few)
    in_fold = (F.col("test_fold") == fold for fold in range(folds))
    return [_Split(PART_OF_DATA, replace(families, rows=rows.where(~tested)), rows.where(tested)) for tested in in_fold]


def _run(lake: Warehouse, method: str, split: _Split, declared: Hierarchy) -> dict[str, float]:
    started = time.perf_counter()
    classifier = fit_classifier(lake, split.dataset, split.train, declared, method).classifier
    trained = time.perf_counter()
    with lake.step(f"Scoring {method}"):
        _, tally = SparkClassifier(lake, classifier).tally(split.test)
    costs = {"train_seconds": trained - started, "score_seconds": time.perf_counter() - trained}
    scores = tally.overall(classifier.multi_label)
    shown = MULTI_LABEL_SCORES if classifier.multi_label else SINGLE_LABEL_SCORES
    size = sum(array.nbytes for array in classifier.contents().arrays.values())
    return {name: scores[name] for name in shown} | costs | {"size_mb": size / 1e6}


def _summary(method: str, runs: list[dict[str, float]]) -> dict[str, Any]:
    """A fold whose training rows have one label each is scored as single-label, so not all names are common to all."""
    names = [name for name in runs[0] if all(name in run for run in runs)]
    means = {name: statistics.fmean(run[name] for run in runs) for name in names}
    spread = {"spread": statistics.stdev(run[names[0]] for run in runs)} if len(runs) > 1 else {}
    return {"method": method} | means | spread
