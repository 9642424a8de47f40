"""Every commit to `predictions`: by the live version only, with the present decisions, and with no row missing.

`models` and `corrections` are other tables, so no commit can depend on them. Instead a job that changes them looks at
the published rows afterwards, and a job that publishes looks at them both before and after its commit. Whichever of
the two comes second sees the other.
"""

import posixpath
import uuid
from dataclasses import replace
from typing import Any

from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.lake.delta_log import DataFile, SliceChangedError
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import ModelStore, Version, just_withdrawn, live_version, split_reference
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import Decisions
from taxolake.pipeline.data import Dataset
from taxolake.pipeline.models import columns_of
from taxolake.pipeline.predictor import Predictions, Predictor
from taxolake.sources.catalog_columns import ColumnNames

OPTIONS = "top_k", "precision"


def up_to_date_predictions(
    dataset: Dataset, model: str, scratch: Folder, options: dict[str, Any], *, publish_ungated: bool = True
) -> Predictions:
    """Predictions of the data set, published if the version is live, and else valid while the scratch folder lasts.

    `top_k` and `precision` are those of the published rows, unless `options` has them.
    """
    lake = dataset.lake
    target = lake.slice(PREDICTIONS, dataset=dataset.name, model=split_reference(model)[0])

    def attempt() -> Predictions:
        # Listed first: if a job publishes anything newer than what is read below, the commit fails.
        files = target.files()
        predictor = Predictor(lake, ModelStore(lake).find(model), **_options_of(target, files) | options)
        if not predictor.version["live"] or (predictor.precision is None and not publish_ungated):
            return _score_changes(predictor, dataset, target, files, scratch / uuid.uuid4().hex)
        present = Dataset.stored(lake, dataset.name)
        _require_own_text(present, predictor.version)
        with target.staging() as folder:
            predictions = _score_changes(predictor, present, target, files, folder)
        published = _commit(target, files, predictions)
        if not predictor.is_current():
            _refresh(target)  # the next attempt may be one that does not publish
            raise _overtaken(target)
        if dataset.ingested and set(present.files) != set(dataset.files):
            # Another job has replaced the data set, but this one must answer for the files that it read.
            predictions = _score_changes(predictor, dataset, target, published, scratch / uuid.uuid4().hex)
        return replace(predictions, published=True)

    return despite_other_writers(attempt)


def publish_decisions(lake: Warehouse, fresh: Decisions) -> None:
    """Show newly stored decisions in the model's predictions of every data set that has their texts."""
    published = lake.slice(PREDICTIONS, model=fresh.model)
    if not (files := published.files()):
        return
    texts = published.read(files).select("text", F.substring_index(F.input_file_name(), "/", -1).alias("file"))
    names = set(lake.collect(fresh.decided(texts).select("file").distinct())["file"].to_pylist())
    for dataset in sorted({dict(file.keys)["dataset"] for file in files if posixpath.basename(file.path) in names}):
        _refresh(lake.slice(PREDICTIONS, dataset=dataset, model=fresh.model))


def repair_withdrawn(lake: Warehouse, model: str) -> int:
    """Score with the live version what withdrawn ones published. Returns the number of those rows."""
    versions, repaired = ModelStore(lake).versions(model), 0
    for dataset in lake.slice(PREDICTIONS, model=model).values_of("dataset"):
        target = lake.slice(PREDICTIONS, dataset=dataset, model=model)
        if _is_withdrawn(target, target.files(), versions):
            repaired += _refresh(target)
    return repaired


def not_live_note(version: Version) -> str:
    return f"Version {version['version']} is not live, so nothing was published. Only --output gets its rows."


def _score_changes(
    predictor: Predictor, dataset: Dataset, target: Slice, files: list[DataFile], folder: Folder
) -> Predictions:
    """A prediction for each row: copied from the published `files` where they still hold, and else scored."""
    rows = dataset.rows.select("id", "text", "position")
    if _stamp_of(target, files) != predictor.stamp:
        return _checked(predictor.score(rows, folder), dataset.size)
    earlier = target.read(files).drop("position")
    same = (rows["id"] == earlier["id"]) & rows["text"].eqNullSafe(earlier["text"])
    predictions = predictor.score(rows.join(earlier, same, "left_anti"), folder)
    if predictions.scored < dataset.size:
        kept = earlier.join(rows, same, "inner").drop(earlier["id"]).drop(earlier["text"])
        predictions = replace(predictions, names=predictions.names + predictor.copy(kept, folder).names)
    return _checked(predictions, dataset.size)


def _require_own_text(dataset: Dataset, version: Version) -> None:
    """The version, or the data set, may be another than when the job chose which columns to read."""
    if dataset.columns:
        dataset.columns.require_text_of(ColumnNames(**columns_of(version)), dataset.name)


def _refresh(target: Slice) -> int:
    """Give the published rows the present decisions, and score them again if their version is withdrawn."""
    lake = target.lake

    def attempt() -> int:
        files, versions = target.files(), ModelStore(lake).versions(target.keys["model"])
        predictor = Predictor(lake, live_version(versions), **_options_of(target, files))
        write = predictor.score if _is_withdrawn(target, files, versions) else predictor.copy
        with target.staging() as folder:
            predictions = _checked(write(target.read(files), folder), sum(file.rows for file in files))
        _commit(target, files, predictions)
        if not predictor.is_current():
            raise _overtaken(target)
        return predictions.scored

    return despite_other_writers(attempt)


def _checked(predictions: Predictions, expected: int) -> Predictions:
    if (rows := predictions.count()) != expected:
        raise TaxolakeError(
            f"Spark's tasks wrote {rows:,} predictions for {expected:,} rows, so none was published. Run the job again."
        )
    return predictions


def _commit(target: Slice, replaced: list[DataFile], predictions: Predictions) -> list[DataFile]:
    def everything(live: list[DataFile]) -> list[DataFile]:
        if set(live) != set(replaced) or not predictions.predictor.is_current():
            raise _overtaken(target)
        return live

    names = set(predictions.names)
    files = [file for file in target.staged_files(predictions.folder) if posixpath.basename(file.path) in names]
    target.log.commit(target.keys, files, everything)
    return files


def _overtaken(target: Slice) -> SliceChangedError:
    return SliceChangedError(
        f"Other jobs kept changing the model {target.keys['model']!r} or its predictions of "
        f"{target.keys['dataset']!r}. Run the job again."
    )


def _stamp_of(target: Slice, files: list[DataFile]) -> dict[str, Any]:
    """The version and options of the published rows, if there are any. One commit wrote them all alike."""
    return next(iter(target.scan(files).head(1, columns=["version", *OPTIONS]).to_pylist()), {})


def _options_of(target: Slice, files: list[DataFile]) -> dict[str, Any]:
    return {name: value for name, value in _stamp_of(target, files).items() if name in OPTIONS}


def _is_withdrawn(target: Slice, files: list[DataFile], versions: list[Version]) -> bool:
    """Whether the rows are by a version that a rollback has left behind."""
    number = _stamp_of(target, files).get("version", 0)
    return number > live_version(versions)["version"] or number == just_withdrawn(versions)
