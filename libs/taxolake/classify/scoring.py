"""A trained model on Spark: predictions and scores of a DataFrame, by broadcast."""

import functools
import operator
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from taxolake.classify.acceptance import Thresholds
from taxolake.classify.classifier import Classifier
from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally
from taxolake.lake.shipping import ship
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.lake.task_results import gather
from taxolake.lake.warehouse import Warehouse
from taxolake.text.batches import batches_of

PREDICTED = ["path", "confidence", "level_confidence", "candidates", "labels", "accepted_path", "reason"]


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
        # A scorer may rewrite `text`, so the original travels under another name.
        shipped, rows = self.shipped, self.classifier.scorer.prepare(self.lake, rows.withColumn("given", F.col("text")))
        added = pa.schema([PREDICTIONS.file_schema.field(name) for name in PREDICTED])

        def run(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                yield from _predicted(shipped.load(), batch, top_k, thresholds)

        kept = [field for field in rows.schema if field.name != "text"]
        return rows.mapInArrow(run, StructType([*kept, *from_arrow_schema(added)])).withColumnRenamed("given", "text")

    def tally(self, rows: DataFrame) -> tuple[Hierarchy, Tally]:
        """Counts over the rows that have labels, in a hierarchy that includes labels that the model has never seen."""
        rows = rows.where(F.size("labels") > 0).select("text", F.col("labels").alias("truth"))
        labels = self.lake.collect(rows.select(F.explode("truth").alias("label")).distinct())["label"].to_pylist()
        if not labels:
            raise TaxolakeError("No row has a label to compare with. Name the labels with --label-column.")
        hierarchy, shipped = self.classifier.hierarchy.including(labels), self.shipped

        def count(batches: Iterator[pa.RecordBatch]) -> Iterator[tuple[int, Tally]]:
            model = shipped.load()
            parts = (part for batch in batches for part in _predicted(model, batch, 1, None))
            tallies = (_tally(hierarchy, part, model.multi_label) for part in parts)
            if first := next(tallies, None):
                yield 0, sum(tallies, first)

        prepared = self.classifier.scorer.prepare(self.lake, rows)
        return hierarchy, functools.reduce(operator.add, gather(self.lake, prepared, count))


def _predicted(
    model: Classifier, batch: pa.RecordBatch, top_k: int, thresholds: Thresholds | None
) -> Iterator[pa.RecordBatch]:
    kept, start = batch.drop_columns("text"), 0
    for texts in batches_of(batch["text"].to_pylist()):
        predicted = model.predict_batch(texts, top_k, thresholds)
        yield pa.record_batch(
            [*kept.slice(start, len(texts)).columns, *predicted.values()], [*kept.schema.names, *predicted]
        )
        start += len(texts)


def _tally(hierarchy: Hierarchy, rows: pa.RecordBatch, multi_label: bool) -> Tally:
    """A row without text has no prediction, and counts as a miss."""
    offsets = np.r_[0, np.cumsum(rows["path"].is_valid())].astype(np.int32)
    best = hierarchy.encode(pa.ListArray.from_arrays(offsets, rows["path"].drop_null()))
    truth = hierarchy.encode(rows["truth"])
    right = (best * (hierarchy.close(truth) if multi_label else truth)).sum(axis=1) > 0
    guessed = hierarchy.encode(rows["labels"]) if multi_label else best
    return Tally.of(hierarchy, truth, guessed, pc.fill_null(rows["confidence"], 0).to_numpy(), right)
