"""Training the rescorer: on every row of a small set, and on hard negatives from the beam for a large one."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.types import ArrayType, IntegerType, StructType
from scipy import sparse

from taxolake.classify.linear.bank import Bank
from taxolake.classify.linear.estimator_bank import EstimatorBank
from taxolake.classify.linear.learners import SvmLearner
from taxolake.classify.linear.method import Linear
from taxolake.classify.linear.rescorer import Rescorer
from taxolake.classify.node_plan import Problem
from taxolake.classify.node_tasks import Members, fit_problems
from taxolake.classify.training_set import TrainingSet
from taxolake.hierarchy.marks import as_lists, from_lists
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import ship
from taxolake.text.batches import text_batches
from taxolake.text.intrinsics import LANES

EXHAUSTIVE_WORK = 1e9
"""Up to this many values times blocks of categories, the rescorer trains on every row. Past it, on hard negatives."""
EXHAUSTIVE_GROUP = 16 * LANES
MINING_WIDTH, MINING_SLACK = 5, 4.0


def train_rescorers(data: TrainingSet, model: Linear, svm: SvmLearner, values: int) -> list[Rescorer]:
    """That of all rows, then one for each fold. `values` counts the rows' features."""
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
    rows = lake.stored(data.rows.mapInArrow(mine, schema), scratch)
    listed = rows.select(F.explode("groups").alias("group"), F.octet_length("text").alias("size"))
    counted = lake.collect(listed.groupBy("group").agg(F.count("*").alias("rows"), F.sum("size").alias("size")))
    sizes = {row["group"]: (row["rows"], row["size"]) for row in counted.to_pylist()}
    return rows, [sizes.get(group, (0, 0)) for group in range(groups)]


def root_as_rescorer(model: Linear) -> Rescorer:
    """For a single level, where the root's SVMs already tell each category from all others."""
    assert not isinstance(model.parents, EstimatorBank)
    choices, columns = model.branches.at(model.hierarchy.root), np.zeros(len(model.hierarchy), np.int64)
    columns[choices] = np.arange(len(choices))
    return Rescorer(columns, len(choices), model.parents)
