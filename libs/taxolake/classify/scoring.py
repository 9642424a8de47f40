"""A trained model on Spark: predictions and scores of a DataFrame, by broadcast."""

import functools
import operator
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from taxolake.classify.acceptance import Thresholds
from taxolake.classify.classifier import Classifier
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally
from taxolake.lake.folder import Folder
from taxolake.lake.shipping import ship
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.lake.task_results import gather
from taxolake.lake.warehouse import Warehouse
from taxolake.text.batches import text_batches

ROW_GROUP_BYTES = 32 * 2**20
PREDICTED = ["path", "confidence", "level_confidence", "candidates", "labels", "accepted_path", "reason"]
PREDICTED += ["accepted_confidence", "familiarity"]

Amend = Callable[[pa.Table], pa.Table]
"""Changes rows of `predictions` on their way into a file."""


class SparkClassifier:
    """Ships the model once, however many DataFrames it then scores."""

    def __init__(self, lake: Warehouse, classifier: Classifier) -> None:
        self.lake, self.classifier = lake, classifier
        scorer = classifier.scorer.in_shards(
            lake.settings.spark.broadcast_mb * 2**20, lambda part: ship(lake.spark, part)
        )
        self.shipped = ship(lake.spark, replace(classifier, scorer=scorer))

    def predict(self, rows: DataFrame, *, top_k: int = 1, thresholds: Thresholds | None = None) -> DataFrame:
        """The columns of `rows`, then PREDICTED."""
        shipped = self.shipped
        added = pa.schema([PREDICTIONS.file_schema.field(name) for name in PREDICTED])

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return _predicted(shipped.load(), batches, top_k, thresholds)

        return rows.mapInArrow(run, StructType([*rows.schema, *from_arrow_schema(added)]))

    def write(
        self,
        rows: DataFrame,
        folder: Folder,
        stamp: dict[str, Any],
        *,
        top_k: int,
        thresholds: Thresholds | None,
        amend: Amend | None = None,
    ) -> list[str]:
        """Score `rows` into files of `predictions`, with constant columns from `stamp`. Returns the files' names."""
        shipped = self.shipped

        def scored(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return _predicted(shipped.load(), batches, top_k, thresholds)

        return write_in_tasks(rows, folder, prepare=scored, stamp=stamp, amend=amend)

    def tally(self, rows: DataFrame) -> tuple[Hierarchy, Tally]:
        """Counts over the rows that have labels, in a hierarchy that includes labels that the model has never seen."""
        rows = rows.where(F.size("labels") > 0).select("text", F.col("labels").alias("truth"))
        labels = self.lake.collect(rows.select(F.explode("truth").alias("label")).distinct())["label"].to_pylist()
        if not labels:
            raise TaxolakeError("No row has a label to compare with. Name the labels with --label-column.")
        hierarchy, shipped = self.classifier.hierarchy.including(labels), self.shipped

        def count(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, Tally]]:
            model = shipped.load()
            parts = _predicted(model, batches, 1, None)
            tallies = (_tally(hierarchy, part, model.multi_label) for part in parts)
            if first := next(tallies, None):
                yield 0, sum(tallies, first)

        return hierarchy, functools.reduce(operator.add, gather(self.lake, rows, count))


def write_in_tasks(
    rows: DataFrame,
    folder: Folder,
    *,
    prepare: Callable[[Iterable[pa.RecordBatch]], Iterator[pa.RecordBatch]] = iter,
    stamp: dict[str, Any] | None = None,
    amend: Amend | None = None,
) -> list[str]:
    """Files of `predictions`, written by tasks: through the JVM they would cost half as much again as the scoring.

    Use only the files whose names are returned. A killed attempt of a task sees its input end early, and may leave a
    short file in the folder even after the job has ended.
    """
    schema = PREDICTIONS.file_schema

    def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        name = f"scored-{uuid.uuid4().hex}.parquet"
        with folder.create(name) as file, pq.ParquetWriter(file, schema) as writer:
            for table in _row_groups(prepare(batches)):
                columns = dict(zip(table.column_names, table.columns, strict=True))
                columns |= {column: pa.repeat(value, len(table)) for column, value in (stamp or {}).items()}
                group = pa.table(columns).select(schema.names).cast(schema)
                writer.write_table(amend(group) if amend else group)
        yield pa.record_batch({"name": [name]})

    # Spark takes the result of one successful attempt of each task.
    return [receipt["name"] for receipt in rows.mapInArrow(run, "name string").collect()]


def _predicted(
    model: Classifier, batches: Iterable[pa.RecordBatch], top_k: int, thresholds: Thresholds | None
) -> Iterator[pa.RecordBatch]:
    model = model.with_room_for(top_k)  # here, so that one shipped copy serves every top_k
    for part, texts in text_batches(batches):
        predicted = model.predict_batch(texts, top_k, thresholds)
        yield pa.record_batch([*part.columns, *predicted.values()], [*part.schema.names, *predicted])


def _row_groups(parts: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    waiting, size = [], 0
    for part in parts:
        waiting.append(part)
        if (size := size + part.nbytes) > ROW_GROUP_BYTES:
            yield pa.Table.from_batches(waiting)
            waiting, size = [], 0
    if waiting:
        yield pa.Table.from_batches(waiting)


def _tally(hierarchy: Hierarchy, rows: pa.RecordBatch, multi_label: bool) -> Tally:
    """A row without text has no prediction, and counts as a miss."""
    offsets = np.r_[0, np.cumsum(rows["path"].is_valid())].astype(np.int32)
    best = hierarchy.encode(pa.ListArray.from_arrays(offsets, rows["path"].drop_null()))
    truth = hierarchy.encode(rows["truth"])
    right = (best * (hierarchy.close(truth) if multi_label else truth)).sum(axis=1) > 0
    guessed = hierarchy.encode(rows["labels"]) if multi_label else best
    return Tally.of(hierarchy, truth, guessed, pc.fill_null(rows["confidence"], 0).to_numpy(), right)
