"""Training many node models as Spark tasks: send each row to the tasks that need it, fit, and stream the parts back."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from scipy import sparse

from taxolake.classify.branches import Branches, choice_marks
from taxolake.classify.node_plan import Learner, Problem, Unit, plan_tasks
from taxolake.classify.training_set import TrainingSet, seen_by_fit
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.marks import as_lists, from_lists
from taxolake.lake.task_results import gather

Members = Callable[[pa.RecordBatch], sparse.csr_array]
"""For a batch of training rows: rows by problems, marking which problems train on which rows."""


@dataclass(frozen=True)
class Part:
    """What one unit learned. A problem that fits in one task has one part."""

    unit: Unit
    fits: list[Any]
    """The learner's result on all the unit's rows, then without each fold; None where that leaves no row."""


def fit_parents(data: TrainingSet, branches: Branches, learner: Learner) -> Iterator[list[Part]]:
    """One model for each of `branches.deciding`, trained on the rows at or under that parent."""
    hierarchy, parents = data.hierarchy, branches.deciding
    problems = [Problem(branches.at(node), data.rows_under[node], data.bytes_under[node]) for node in parents]

    def members(batch: pa.RecordBatch) -> sparse.csr_array:
        closed = hierarchy.close(hierarchy.encode(batch["labels"]))
        return sparse.hstack([closed, sparse.csr_array(np.ones((len(batch), 1), bool))], format="csr")[:, parents]

    return fit_problems(data, data.rows, problems, members, learner)


def fit_problems(
    data: TrainingSet, rows: DataFrame, problems: Sequence[Problem], members: Members, learner: Learner
) -> Iterator[list[Part]]:
    """The parts of each problem in turn. `rows` is `data.rows`, with any further columns that `members` reads."""
    if not problems:
        return
    lake, hierarchy, folds, seed = data.lake, data.hierarchy, data.folds, data.lake.settings.seed
    tasks = plan_tasks(problems, learner, lake.cores, lake.settings.spark.task_memory_mb * 2**20)
    units = [unit for task in tasks for unit in task]
    router = _Router(units, np.repeat(_partition_keys(len(tasks)), [len(task) for task in tasks]), len(problems))

    def send(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        for batch in batches:
            yield router.parcels(batch, members(batch), hierarchy)

    def train(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Part]]:
        for number, received in _unpack(batches):
            unit = units[number]
            choices = problems[unit.problem].choices[unit.first : unit.last]
            yield unit.problem, Part(unit, _fit_unit(received, hierarchy, choices, learner, folds, seed))

    parcels = rows.mapInArrow(send, "task int, parcel binary").repartition(len(tasks), "task")
    results = itertools.groupby(gather(lake, parcels, train), lambda part: part.unit.problem)
    done = 0
    for problem, parts in results:
        yield from ([] for _ in range(done, problem))  # all their rows were held out
        yield sorted(parts, key=lambda part: (part.unit.first, part.unit.shard))
        done = problem + 1
    yield from ([] for _ in range(done, len(problems)))


def _partition_keys(partitions: int) -> np.ndarray:
    """For each partition, a number that Spark's hash partitioning sends there, so that no two tasks share one."""
    keys = np.empty(partitions, np.int32)
    tried = np.arange(40 * partitions, dtype=np.int32)
    keys[:] = np.arange(partitions)
    keys[_spark_hash(tried) % partitions] = tried
    return keys


def _spark_hash(numbers: np.ndarray) -> np.ndarray:
    """Spark's `hash` of integers: MurmurHash3 with the seed 42. Importing scikit-learn's would cost a second."""
    mixed: np.ndarray = numbers.astype(np.uint32) * 0xCC9E2D51
    mixed = 42 ^ (mixed << 15 | mixed >> 17) * 0x1B873593
    mixed = 4 ^ (mixed << 13 | mixed >> 19) * 5 + 0xE6546B64
    mixed = (mixed ^ mixed >> 16) * 0x85EBCA6B
    mixed = (mixed ^ mixed >> 13) * 0xC2B2AE35
    return (mixed ^ mixed >> 16).view(np.int32)


class _Router:
    """Packs a batch's rows as one Arrow parcel for each task: the JVM then shuffles a few values, not every row."""

    def __init__(self, units: list[Unit], task_keys: np.ndarray, problems: int) -> None:
        places = [unit.problem for unit in units], range(len(units))
        self.units_of = sparse.csr_array((np.ones(len(units), bool), places), shape=(problems, len(units)))
        self.shard, self.shards = np.array([(unit.shard, unit.shards) for unit in units]).T
        self.task_keys = task_keys

    def parcels(self, batch: pa.RecordBatch, members: sparse.csr_array, hierarchy: Hierarchy) -> pa.RecordBatch:
        units, rows = (members @ self.units_of).T.tocsr().nonzero()
        in_shard = batch["key"].to_numpy()[rows] % self.shards[units] == self.shard[units]
        units, rows = units[in_shard], rows[in_shard]
        nodes = as_lists(hierarchy.encode(batch["labels"]))
        table = batch.select(["key", "fold", "variant_fold", "text"]).append_column("nodes", nodes)
        starts = np.flatnonzero(np.diff(self.task_keys[units], prepend=-1))
        parcels = []
        for start, stop in itertools.pairwise([*starts, len(units)]):
            parcel = table.take(rows[start:stop]).append_column("unit", pa.array(units[start:stop], pa.int32()))
            with pa.ipc.new_stream(sink := pa.BufferOutputStream(), parcel.schema) as writer:
                writer.write_batch(parcel)
            parcels.append(sink.getvalue().to_pybytes())
        keys = pa.array(self.task_keys[units[starts]], pa.int32())
        return pa.record_batch([keys, pa.array(parcels, pa.binary())], ["task", "parcel"])


def _unpack(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, pa.Table]]:
    """Each unit's rows, in the order of their keys: the same however the input was partitioned."""
    parcels = [pa.ipc.open_stream(parcel.as_buffer()).read_all() for batch in batches for parcel in batch["parcel"]]
    if not parcels:
        return
    table = pa.concat_tables(parcels).combine_chunks()
    del parcels
    units = table["unit"].to_numpy()
    order = np.lexsort((table["key"].to_numpy(), units))
    for rows in np.split(order, np.flatnonzero(np.diff(units[order])) + 1):
        yield units[rows[0]], table.take(rows)


def _fit_unit(
    rows: pa.Table, hierarchy: Hierarchy, choices: np.ndarray, learner: Learner, folds: int, seed: int
) -> list[Any]:
    marks = choice_marks(hierarchy, from_lists(rows["nodes"], len(hierarchy)))[:, choices]
    x = learner.features(rows["text"].to_pylist())
    fits = [learner.fit(x, marks, seed)]
    for fold in range(folds):
        kept = np.flatnonzero(seen_by_fit(rows, fold))
        fits.append(
            fits[0] if len(kept) == len(rows) else learner.fit(x[kept], marks[kept], seed) if len(kept) else None
        )
    return fits
