"""`predict`: the category of every row, published in `predictions` and optionally written to a file."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow.compute as pc
import pyarrow.dataset as ds
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.acceptance import Thresholds
from taxolake.classify.classifier import Classifier
from taxolake.classify.scoring import SparkClassifier
from taxolake.errors import TaxolakeError
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore, Version
from taxolake.lake.run_log import job
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import CORRECTIONS, PREDICTIONS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import rejected_rows
from taxolake.pipeline.models import load_version
from taxolake.pipeline.prediction_file import check_output, write_predictions
from taxolake.sources.text_file import Source, as_paths

MAX_TOP_K = 100


@dataclass(frozen=True)
class Predictor:
    """A model version with the options of one run."""

    lake: Warehouse
    version: Version
    top_k: int = 1
    precision: float | None = None

    @cached_property
    def classifier(self) -> Classifier:
        return load_version(self.lake, self.version).with_room_for(self.top_k)

    @cached_property
    def on_spark(self) -> SparkClassifier:
        return SparkClassifier(self.lake, self.classifier)

    @property
    def thresholds(self) -> Thresholds | None:
        return None if self.precision is None else self.classifier.thresholds(self.precision)

    @property
    def stamp(self) -> dict[str, Any]:
        return {"version": self.version["version"], "top_k": self.top_k, "precision": self.precision}

    def score(self, rows: DataFrame, folder: Folder) -> DataFrame:
        """Write rows of `predictions` into an empty folder, for rows with `id`, `text` and `position`."""
        rows, stamp = rows.select("id", "text", "position"), self.stamp | {"decided_by": "model"}
        self.on_spark.write(rows, folder, stamp, top_k=self.top_k, thresholds=self.thresholds)
        files = [(folder / entry.base_name).uri for entry in folder.list(".parquet")]
        return self.lake.read_parquet(files, PREDICTIONS.file_schema)


@job("predict")
def predict(
    lake: Warehouse,
    data: Data,
    *,
    model: str,
    output: Source | None = None,
    top_k: int = 1,
    precision: float | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Categorise the rows of `data`. Rows that the same version already scored with the same options are kept.

    With `precision`, each row gets the deepest category that keeps the accepted rows right that often, or none.
    `output` is a .tsv, .csv, .jsonl or .parquet file with a line for each input row. `options` are those of
    `CatalogOptions`.
    """
    if not 1 <= top_k <= MAX_TOP_K:
        raise TaxolakeError(f"--top-k must lie between 1 and {MAX_TOP_K}.")
    if output is not None:
        check_output(lake, output, as_paths(data))
    predictor = Predictor(lake, ModelStore(lake).find(model), top_k, precision)
    thresholds = predictor.thresholds
    with open_data(lake, data, **options) as dataset:
        with lake.step("Predicting"):
            counts, files = publish_predictions(dataset, predictor)
        if output is not None:
            with lake.step(f"Writing {output}"), lake.scratch() as scratch:
                lines = _input_rows(dataset, predictor, files, scratch)
                write_predictions(lake, lines, output, predictor.classifier.multi_label)
    rows = counts["rows"]
    result = {"model": predictor.version["model"], "version": predictor.version["version"], **dataset.counts}
    result |= {name: counts[name] for name in ("rows", "rows_scored", "rows_without_text", "rows_corrected")}
    if thresholds:
        result |= {
            "precision": precision,
            "coverage": counts["accepted"] / rows,
            "leaf_coverage": counts["whole"] / rows,
            "rows_accepted_at_leaf": counts["whole"],
            "rows_backed_off": counts["accepted"] - counts["whole"],
            "rows_to_review": rows - counts["accepted"],
        }
        if thresholds.accept_nothing:
            checked = len(predictor.classifier.record.right)
            result["note"] = (
                f"Too little evidence: the model's {checked:,} held-out rows can't promise a precision of "
                f"{precision}, so it accepts nothing. Train on more rows, or lower the target."
            )
    return result | ({"output": str(output)} if output is not None else {})


def publish_predictions(dataset: Dataset, predictor: Predictor) -> tuple[dict[str, int], list[DataFile]]:
    """Bring the data set's slice of `predictions` up to date, in one commit."""
    target = dataset.lake.slice(PREDICTIONS, dataset=dataset.name, model=predictor.version["model"])

    def publish() -> tuple[dict[str, int], list[DataFile]]:
        files, rows, kept = target.files(), dataset.rows.select("id", "text", "position"), None
        if files:
            earlier = target.read(files).drop("position")
            for name, value in predictor.stamp.items():
                earlier = earlier.where(F.col(name).eqNullSafe(value))
            same = (rows["id"] == earlier["id"]) & rows["text"].eqNullSafe(earlier["text"])
            kept = earlier.join(rows, same, "inner").drop(earlier["id"]).drop(earlier["text"])
            rows = rows.join(earlier, same, "left_anti")
        with target.staging() as folder:
            predictor.score(rows, folder)
            scored = sum(file.rows for file in target.staged_files(folder))
            if kept and scored < dataset.size:
                target.lake.write_parquet(kept, PREDICTIONS.file_schema, folder)
            undecided = target.read(target.staged_files(folder))
            if (decided := with_decisions(target, undecided)) is not undecided:
                folder, superseded = target.write(decided), folder
                superseded.delete()
        target.publish(folder, unchanged=files)
        published = target.staged_files(folder)
        return _count(target.scan(published)) | {"rows_scored": scored}, published

    return despite_other_writers(publish)


def _count(predictions: ds.Dataset) -> dict[str, int]:
    path, accepted = pc.field("path"), pc.field("accepted_path")
    conditions = {
        "rows": pc.scalar(True),
        "rows_without_text": path.is_null(),
        "rows_corrected": pc.field("decided_by") == "person",
        "accepted": accepted.is_valid(),
        "whole": accepted == path,
    }
    counts = dict.fromkeys(conditions, 0)
    for batch in predictions.to_batches(columns=conditions):
        counts = {name: count + batch[name].true_count for name, count in counts.items()}
    return counts


def with_decisions(target: Slice, predictions: DataFrame) -> DataFrame:
    """What a person decided replaces the model's answer, for as long as the row's text stays the same."""
    corrections = target.lake.slice(CORRECTIONS, model=target.keys["model"])
    if not corrections.count():
        return predictions
    decided = corrections.read().where(F.col("dataset") == target.keys["dataset"])
    decided = decided.selectExpr("id as decided_id", "text as decided_text", "labels as decided", "closed_labels")
    same = (F.col("id") == F.col("decided_id")) & F.col("text").eqNullSafe(F.col("decided_text"))
    by_person = {
        "path": "decided[0]",
        "accepted_path": "decided[0]",
        "confidence": "1d",
        "level_confidence": "null",
        "candidates": "transform(decided, path -> struct(path, 1d as confidence))",
        "labels": "closed_labels",
        "decided_by": "'person'",
        "reason": "null",
    }
    replaced = {name: F.expr(f"if(decided is null, {name}, {value})") for name, value in by_person.items()}
    return predictions.join(decided, same, "left").withColumns(replaced).select(predictions.columns)


def _input_rows(dataset: Dataset, predictor: Predictor, files: list[DataFile], scratch: Folder) -> DataFrame:
    """The published rows, and the input's rows that the data set does not hold."""
    rows = dataset.lake.slice(PREDICTIONS, dataset=dataset.name).read(files)
    ingested = dataset.ingested
    if ingested and ingested.superseded is not None and ingested.counts["rows_merged"]:
        rows = rows.unionByName(predictor.score(ingested.superseded, scratch))
    if ingested and ingested.counts["rows_rejected"]:
        rejected = rejected_rows(dataset.lake, ingested.staged)
        rejected = rejected.selectExpr("raw as text", "position", "concat('rejected: ', reason) as reason")
        rows = rows.unionByName(rejected, allowMissingColumns=True)
    return rows
