"""Training the `linear` method on Spark: the vocabulary, then the parents' models, then the rescorer."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from taxolake.classify.branches import Branches
from taxolake.classify.linear.bank import Bank, check_outputs
from taxolake.classify.linear.clusters import with_clusters
from taxolake.classify.linear.embedding import annotated, centred
from taxolake.classify.linear.estimator_bank import EstimatorBank
from taxolake.classify.linear.exemplars import Exemplars
from taxolake.classify.linear.learners import SvmLearner
from taxolake.classify.linear.method import Linear
from taxolake.classify.linear.rescorer_training import root_as_rescorer, train_rescorers
from taxolake.classify.node_tasks import fit_parents
from taxolake.classify.training_set import TrainingSet
from taxolake.lake.shipping import ship
from taxolake.lake.task_results import gather
from taxolake.settings.classify import LinearSettings
from taxolake.text.batches import text_batches
from taxolake.text.encoder import Encoder
from taxolake.text.ngram_hashes import Recipe
from taxolake.text.ngrams import NgramCounts, Ngrams, NgramTotal

if TYPE_CHECKING:
    from taxolake.classify.linear.estimator_learner import EstimatorLearner

MULTI_LABEL_BEAM = 5
SMALL_SET_ROWS = 80_000
STYLE_ROWS, TRIGRAM_ROWS = 40_000, 200_000


def train_linear(data: TrainingSet) -> list[Linear]:
    """The model of all rows, then one for each fold. They share the features and every Spark stage."""
    lake, settings = data.lake, _settings_for(data)
    parent_learner: Callable[..., Any] = SvmLearner
    if settings.node_classifier:
        from taxolake.classify.linear.estimator_learner import EstimatorLearner, node_estimator  # slow to import

        parent_learner = partial(EstimatorLearner, estimator=node_estimator(settings), multi_label=data.multi_label)
    encoder = Encoder.fetch(settings.encoder) if settings.encoder else None
    branches = Branches.of(data.hierarchy, data.own_rows, data.multi_label)
    check_outputs(branches.widths)
    with lake.step("Counting n-grams"):
        counts, only_in_fold = _count_ngrams(data, recipe := _recipe_for(data))
        ngrams = Ngrams.fit(counts, data.rows_under[-1], recipe, settings.max_features)
    data = with_clusters(data, branches, ngrams)
    branches = Branches.of(data.hierarchy, data.own_rows, data.multi_label)
    values = int(counts.counts.sum(dtype=np.int64))
    rows = data.rows_under[:-1] if data.multi_label else data.own_rows
    width = settings.beam * (MULTI_LABEL_BEAM if data.multi_label else 1)
    extras: Sequence[tuple[Encoder | None, Exemplars | None]] = [(None, None)] * (1 + data.folds)
    with lake.scratch() as scratch:
        if encoder:
            with lake.step("Embedding the texts"):
                data = annotated(data, encoder, scratch)
                extras = centred(data, encoder)
            values += encoder.dimension * int(data.rows_under[-1])
        untrained = Linear(data.hierarchy, ngrams, branches, Bank.of([]), None, width, rows, extras[0][0])
        features = untrained.features
        basis = ship(lake.spark, features), features.width, values / data.bytes_under[-1], settings
        with lake.step(f"Training the models of {len(branches.widths):,} parents"):
            banks = _train_parents(data, branches, parent_learner(*basis))
        # A fold's rows must look as unfamiliar to its model as new rows will.
        vocabularies = [ngrams, *map(ngrams.without, only_in_fold)]
        models = [
            replace(untrained, ngrams=vocabulary, parents=bank, encoder=own, exemplars=exemplars)
            for vocabulary, bank, (own, exemplars) in zip(vocabularies, banks, extras, strict=True)
        ]
        if not settings.rescore:
            return models
        if data.hierarchy.levels.max() == 1 and not settings.node_classifier and len(branches.deciding):
            rescorers = [root_as_rescorer(model) for model in models]
        else:
            rescorers = train_rescorers(data, models[0], SvmLearner(*basis), values)
    return [replace(model, rescorer=rescorer) for model, rescorer in zip(models, rescorers, strict=True)]


def _settings_for(data: TrainingSet) -> LinearSettings:
    """Overlapping labels need more regularisation, and so do many rows, whose many small weights can be spared."""
    settings, size = data.lake.settings.linear, float(np.clip(data.rows_under[-1] / SMALL_SET_ROWS, 1, 9))
    chosen = {
        "cost": settings.multi_label_cost if data.multi_label else settings.cost / size**0.25,
        "positive_weight": 1.0 if data.multi_label else settings.positive_weight,
        "min_weight": settings.min_weight * size**0.7,
    }
    return settings.model_copy(update=chosen)


def _recipe_for(data: TrainingSet) -> Recipe:
    """Style takes many rows to learn, and with still more, 4-grams add nothing to words and 3-grams."""
    rows = int(data.rows_under[-1])
    sizes = data.lake.settings.linear.characters or (3, 3 if rows >= TRIGRAM_ROWS else 4)
    return Recipe(*sizes, joints=True, style=rows >= STYLE_ROWS)


def _train_parents(
    data: TrainingSet, branches: Branches, learner: "SvmLearner | EstimatorLearner"
) -> list[Bank | EstimatorBank]:
    fits, trained = range(1 + data.folds), zip(fit_parents(data, branches, learner), branches.widths, strict=True)
    merged: list[list] = [[learner.merge(parts, fit, width) for fit in fits] for parts, width in trained]
    by_fit = ([models[fit] for models in merged] for fit in fits)
    if isinstance(learner, SvmLearner):
        return [Bank.of(models) for models in by_fit]
    return [EstimatorBank(learner.width, models, branches.widths) for models in by_fit]


def _count_ngrams(data: TrainingSet, recipe: Recipe) -> tuple[NgramCounts, list[np.ndarray]]:
    """The counts of all rows and, for each fold, the n-grams that no row outside it has."""
    folds = range(-1, data.folds)

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, list[NgramCounts]]]:
        totals = [NgramTotal() for _ in folds]
        for part, texts in text_batches(batches):
            for fold, total in zip(folds, totals, strict=True):
                total.add(NgramCounts.of(list(compress(texts, part["fold"].to_numpy() == fold)), recipe))
        yield 0, [total.counts() for total in totals]

    totals = [NgramTotal() for _ in folds]
    for parts in gather(data.lake, data.rows.select("text", "fold"), count):
        for total, part in zip(totals, parts, strict=True):
            total.add(part)
    by_fold = [total.counts() for total in totals]
    counts = NgramCounts.sum(by_fold)
    everywhere = (counts.counts[np.searchsorted(counts.hashes, own.hashes)] for own in by_fold[1:])
    return counts, [own.hashes[own.counts == total] for own, total in zip(by_fold[1:], everywhere, strict=True)]
