"""A model version with the options of one run, and the files of predictions that it writes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow.dataset as ds
from pyspark.sql import DataFrame

from taxolake.classify.acceptance import Thresholds
from taxolake.classify.classifier import Classifier
from taxolake.classify.scoring import SparkClassifier, write_in_tasks
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore, Version
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import Decisions
from taxolake.pipeline.models import load_version


@dataclass(frozen=True)
class Predictor:
    lake: Warehouse
    version: Version
    top_k: int = 1
    precision: float | None = None

    @cached_property
    def classifier(self) -> Classifier:
        return load_version(self.lake, self.version)

    @cached_property
    def on_spark(self) -> SparkClassifier:
        return SparkClassifier(self.lake, self.classifier)

    @cached_property
    def decisions(self) -> Decisions:
        return Decisions.for_version(self.lake, self.version)

    @property
    def thresholds(self) -> Thresholds | None:
        return None if self.precision is None else self.classifier.thresholds(self.precision)

    @property
    def stamp(self) -> dict[str, Any]:
        return {"version": self.version["version"], "top_k": self.top_k, "precision": self.precision}

    def is_current(self) -> bool:
        """Whether the version is still live, and nobody has decided anything since the decisions were read."""
        live = ModelStore(self.lake).find(self.version["model"])
        return live["version"] == self.version["version"] and self.decisions.are_current(self.lake)

    def score(self, rows: DataFrame, folder: Folder) -> "Predictions":
        """Predictions for rows with `id`, `text` and `position`, in which decisions override the model."""
        rows, stamp = rows.select("id", "text", "position"), self.stamp | {"decided_by": "model"}
        amend = self.decisions.overriding(self.classifier)
        names = self.on_spark.write(rows, folder, stamp, top_k=self.top_k, thresholds=self.thresholds, amend=amend)
        predictions = Predictions(self, folder, names)
        return replace(predictions, scored=predictions.count())

    def copy(self, earlier: DataFrame, folder: Folder) -> "Predictions":
        """Rows of `predictions` as they are, but for the decisions."""
        if amend := self.decisions.overriding(self.classifier):
            return Predictions(self, folder, write_in_tasks(earlier, folder, amend=amend))
        self.lake.write_parquet(earlier, PREDICTIONS.file_schema, folder)
        written = (entry.base_name for entry in folder.list(".parquet"))
        return Predictions(self, folder, [name for name in written if name.startswith("part-")])  # Spark's own


@dataclass(frozen=True)
class Predictions:
    predictor: Predictor
    folder: Folder
    names: list[str]
    """The folder's files that count. Killed tasks may have left others."""
    scored: int = 0
    """The rows that were not copied."""
    published: bool = False

    def read(self) -> DataFrame:
        uris = [(self.folder / name).uri for name in self.names]
        return self.predictor.lake.read_parquet(uris, PREDICTIONS.file_schema)

    def scan(self) -> ds.Dataset:
        paths = [(self.folder / name).path for name in self.names]
        return ds.dataset(paths, PREDICTIONS.file_schema, "parquet", self.folder.filesystem)

    def count(self) -> int:
        """From the files' footers."""
        return self.scan().count_rows()
