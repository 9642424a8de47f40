"""A trained model on Spark: predictions and scores of a DataFrame, by broadcast."""

import functools
import operator
from collections.abc import Iterable, Iterator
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
from taxolake.text.batches import text_batches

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
        shipped = self.shipped
        added = pa.schema([PREDICTIONS.file_schema.field(name) for name in PREDICTED])

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            return _predicted(shipped.load(), batches, top_k, thresholds)

        return rows.mapInArrow(run, StructType([*rows.schema, *from_arrow_schema(added)]))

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


def _predicted(
    model: Classifier, batches: Iterable[pa.RecordBatch], top_k: int, thresholds: Thresholds | None
) -> Iterator[pa.RecordBatch]:
    for part, texts in text_batches(batches):
        predicted = model.predict_batch(texts, top_k, thresholds)
        yield pa.record_batch([*part.columns, *predicted.values()], [*part.schema.names, *predicted])


def _tally(hierarchy: Hierarchy, rows: pa.RecordBatch, multi_label: bool) -> Tally:
    """A row without text has no prediction, and counts as a miss."""
    offsets = np.r_[0, np.cumsum(rows["path"].is_valid())].astype(np.int32)
    best = hierarchy.encode(pa.ListArray.from_arrays(offsets, rows["path"].drop_null()))
    truth = hierarchy.encode(rows["truth"])
    right = (best * (hierarchy.close(truth) if multi_label else truth)).sum(axis=1) > 0
    guessed = hierarchy.encode(rows["labels"]) if multi_label else best
    return Tally.of(hierarchy, truth, guessed, pc.fill_null(rows["confidence"], 0).to_numpy(), right)
