"""Training the `linear` method on Spark: the vocabulary, then the parents' models, then the rescorer."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StructType
from scipy import sparse

from taxolake.classify.branches import Branches
from taxolake.classify.linear.bank import MAX_OUTPUTS, Bank
from taxolake.classify.linear.estimator_bank import EstimatorBank
from taxolake.classify.linear.learners import EstimatorLearner, SvmLearner, node_estimator
from taxolake.classify.linear.method import Linear
from taxolake.classify.linear.rescorer import Rescorer
from taxolake.classify.node_plan import Problem
from taxolake.classify.node_tasks import Members, fit_parents, fit_problems
from taxolake.classify.training_set import TrainingSet
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.marks import as_lists, from_lists
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import ship
from taxolake.lake.task_results import gather
from taxolake.settings.classify import LinearSettings
from taxolake.text.batches import text_batches
from taxolake.text.encoder import Encoder
from taxolake.text.intrinsics import LANES
from taxolake.text.ngrams import NgramCounts, Ngrams

EXHAUSTIVE_WORK = 1e9
"""Up to this many values times blocks of categories, the rescorer trains on every row. Past it, on hard negatives."""
EXHAUSTIVE_GROUP = 16 * LANES
MINING_WIDTH, MINING_SLACK = 5, 4.0
MULTI_LABEL_BEAM = 5
SMALL_SET_ROWS = 80_000


def train_linear(data: TrainingSet) -> list[Linear]:
    """The model of all rows, then one for each fold. They share the vocabulary and every Spark stage."""
    lake, settings = data.lake, _settings_for(data)
    estimator = node_estimator(settings) if settings.node_classifier else None
    encoder = Encoder.fetch(settings.encoder) if settings.encoder else None
    branches = Branches.of(data.hierarchy, data.own_rows, data.multi_label)
    if max(branches.widths, default=0) > MAX_OUTPUTS:
        raise TaxolakeError(f"A category has {max(branches.widths):,} children, over the limit of {MAX_OUTPUTS:,}.")
    with lake.step("Counting n-grams"):
        counts = _count_ngrams(data)
        ngrams = Ngrams.fit(counts, data.rows_under[-1], settings.characters, settings.max_features)
    values = int(counts.counts.sum(dtype=np.int64))
    rows = data.rows_under[:-1] if data.multi_label else data.own_rows
    width = settings.beam * (MULTI_LABEL_BEAM if data.multi_label else 1)
    untrained = Linear(data.hierarchy, ngrams, branches, Bank.of([]), None, width, rows, encoder)

    with lake.scratch() as scratch:
        if encoder:
            with lake.step("Embedding the texts"):
                data = _annotated(data, encoder, scratch)
            values += encoder.dimension * int(data.rows_under[-1])
        features = untrained.features
        basis = ship(lake.spark, features), features.width, values / data.bytes_under[-1], settings
        svm = SvmLearner(*basis)
        with lake.step(f"Training the models of {len(branches.widths):,} parents"):
            learner = svm if estimator is None else EstimatorLearner(*basis, estimator, data.multi_label)
            models = [replace(untrained, parents=bank) for bank in _train_parents(data, branches, learner)]
        if not settings.rescore:
            return models
        rescorers = _train_rescorers(data, models[0], svm, values)
    return [replace(model, rescorer=rescorer) for model, rescorer in zip(models, rescorers, strict=True)]


def _settings_for(data: TrainingSet) -> LinearSettings:
    """Overlapping labels need more regularisation, and so do many rows, whose many small weights can be spared."""
    settings, size = data.lake.settings.linear, float(np.clip(data.rows_under[-1] / SMALL_SET_ROWS, 1, 9))
    chosen = {
        "cost": settings.multi_label_cost if data.multi_label else settings.cost / size**0.25,
        "min_weight": settings.min_weight * size**0.5,
    }
    return settings.model_copy(update=chosen)


def _annotated(data: TrainingSet, encoder: Encoder, scratch: Folder) -> TrainingSet:
    lake, shipped = data.lake, ship(data.lake.spark, encoder)

    def annotate(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for part, texts in text_batches(batches):
            yield part.set_column(part.schema.get_field_index("text"), "text", pa.array(shipped.load().annotate(texts)))

    data.rows.repartition(2 * lake.cores, "key").mapInArrow(annotate, data.rows.schema).write.parquet(scratch.uri)
    rows = lake.read_parquet([scratch.uri], data.rows.schema)
    return replace(data, rows=rows, bytes_under=data.bytes_under + 2 * encoder.dimension * data.rows_under)


def _train_parents(
    data: TrainingSet, branches: Branches, learner: SvmLearner | EstimatorLearner
) -> list[Bank | EstimatorBank]:
    fits, trained = range(1 + data.folds), zip(fit_parents(data, branches, learner), branches.widths, strict=True)
    merged: list[list] = [[learner.merge(parts, fit, width) for fit in fits] for parts, width in trained]
    by_fit = ([models[fit] for models in merged] for fit in fits)
    if isinstance(learner, SvmLearner):
        return [Bank.of(models) for models in by_fit]
    return [EstimatorBank(learner.width, models, branches.widths) for models in by_fit]


def _count_ngrams(data: TrainingSet) -> NgramCounts:
    sizes = data.lake.settings.linear.characters

    def count(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, NgramCounts]]:
        yield 0, NgramCounts.sum(NgramCounts.of(texts, sizes) for _, texts in text_batches(batches))

    return NgramCounts.sum(gather(data.lake, data.rows.select("text"), count))


def _train_rescorers(data: TrainingSet, model: Linear, svm: SvmLearner, values: int) -> list[Rescorer]:
    hierarchy, fits = data.hierarchy, range(1 + data.folds)
    nodes = np.array(sorted(np.flatnonzero(model.training_rows), key=hierarchy.paths.__getitem__))
    columns = np.zeros(len(hierarchy), np.int64)
    columns[nodes] = np.arange(len(nodes))
    exhaustive = values * len(nodes) / LANES <= EXHAUSTIVE_WORK
    group = EXHAUSTIVE_GROUP if exhaustive else LANES
    groups = np.split(nodes if data.multi_label else len(hierarchy) + nodes, range(group, len(nodes), group))
    with data.lake.scratch() as scratch:
        if exhaustive:
            rows, sizes = data.rows, [(data.rows_under[-1], data.bytes_under[-1])] * len(groups)
        else:
            with data.lake.step("Finding hard negatives"):
                rows, sizes = _mine(data, model, columns // group, len(groups), scratch)
        with data.lake.step(f"Training the rescorer of {len(nodes):,} categories"):
            problems = [Problem(choices, *size) for choices, size in zip(groups, sizes, strict=True)]
            trained = zip(fit_problems(data, rows, problems, _members(len(groups)), svm), groups, strict=True)
            merged = [[svm.merge(parts, fit, len(choices)) for fit in fits] for parts, choices in trained]
            return [Rescorer(columns, group, Bank.of([models[fit] for models in merged])) for fit in fits]


def _members(groups: int) -> Members:
    def members(batch: pa.RecordBatch) -> sparse.csr_array:
        if "groups" not in batch.schema.names:
            return sparse.csr_array(np.ones((len(batch), groups), bool))
        return from_lists(batch["groups"], groups)

    return members


def _mine(
    data: TrainingSet, model: Linear, group_of: np.ndarray, groups: int, scratch: Folder
) -> tuple[DataFrame, list[tuple[int, int]]]:
    """The rows, each with the groups of its labels and of the wrong paths that come closest; and each group's size."""
    lake, multi_label = data.lake, data.multi_label
    shipped = ship(lake.spark, model)

    def mine(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        scorer = shipped.load()
        beam, hierarchy = scorer.beam(MINING_WIDTH * (2 if multi_label else 1), MINING_SLACK), scorer.hierarchy
        for part, texts in text_batches(batches):
            found, labels = scorer.search(scorer.features.vectorise(texts), beam), hierarchy.encode(part["labels"])
            label_rows, label_nodes = (hierarchy.close(labels) if multi_label else labels).nonzero()
            cells = np.r_[found.rows, label_rows], group_of[np.r_[found.nodes, label_nodes]]
            marks = sparse.csr_array((np.ones(len(cells[0]), bool), cells), shape=(len(texts), groups))
            yield part.append_column("groups", as_lists(marks))

    schema = StructType(list(data.rows.schema)).add("groups", ArrayType(IntegerType()))
    data.rows.mapInArrow(mine, schema).write.parquet(scratch.uri)
    rows = lake.read_parquet([scratch.uri], schema)
    listed = rows.select(F.explode("groups").alias("group"), F.octet_length("text").alias("size"))
    counted = lake.collect(listed.groupBy("group").agg(F.count("*").alias("rows"), F.sum("size").alias("size")))
    sizes = {row["group"]: (row["rows"], row["size"]) for row in counted.to_pylist()}
    return rows, [sizes.get(group, (0, 0)) for group in range(groups)]
