"""`train`: a new immutable version of a model."""

import uuid
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.fitting import fit_classifier
from taxolake.classify.method import scorer_class
from taxolake.classify.training_set import TEXT_HASH
from taxolake.errors import TaxolakeError
from taxolake.lake.model_store import ModelStore, split_reference
from taxolake.lake.run_log import job
from taxolake.lake.tables.catalog import CORRECTIONS, TRAINING_TEXTS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import stored_hierarchy


@job("train")
def train(
    lake: Warehouse,
    data: Data,
    *,
    model: str,
    method: str = "linear",
    promote: bool = False,
    encoder: str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train the next version of `model` on the labelled rows of `data`, and on what people corrected.

    The first version is live. With `promote` a later one goes live at once, without the `promote` job's comparison.
    `encoder` names a pretrained sentence encoder for the default method. `options` are those of `CatalogOptions`.
    """
    scorer_class(method)
    if encoder:
        if method != "linear":
            raise TaxolakeError(f"--encoder works with the method linear, not with {method}.")
        lake = lake.with_settings({"linear.encoder": encoder})
    if split_reference(model)[1] is not None:
        raise TaxolakeError(f"Versions are numbered for you: give the model's name without the @ part, not {model!r}.")
    store = ModelStore(lake)
    store.versions(model)  # refuses a bad name before the work starts
    with open_data(lake, data, **options) as dataset:
        rows, corrections = with_corrections(dataset, model)
        declared = stored_hierarchy(lake, dataset.name, declared_only=True)
        fitted = fit_classifier(lake, dataset.name, rows, declared, method)
    hierarchy, reached = fitted.data.hierarchy, fitted.data.rows_under
    summary = {
        "labelled_rows": int(reached[-1]),
        "corrections": corrections,
        "categories": len(hierarchy),
        "multi_label": fitted.data.multi_label,
        "checked_by": "cross-validation" if fitted.data.folds else "held-out rows",
        "held_out": fitted.held_out_scores,
    }
    with lake.step("Storing the model"):
        artifact = uuid.uuid4().hex
        lake.slice(TRAINING_TEXTS, artifact=artifact).replace(fitted.data.rows.selectExpr(f"{TEXT_HASH} as text_hash"))
        settings = lake.settings.model_dump(mode="json", exclude_defaults=True, exclude={"spark", "warehouse"})
        version = store.save(
            model,
            fitted.classifier.contents(),
            method=method,
            trained_on=dataset.name,
            summary=summary | {"settings": settings},
            live=promote,
            artifact=artifact,
        )
    result = {"model": model, "version": version["version"], "live": version["live"], "method": method}
    empty = [hierarchy.keys[node] for node in np.flatnonzero(reached[:-1] == 0)]
    return (
        result | dataset.counts | summary | {"size_mb": version["size_bytes"] / 1e6, "categories_without_rows": empty}
    )


def with_corrections(dataset: Dataset, model: str) -> tuple[DataFrame, int]:
    """The data set's `id`, `text` and `labels`, where a person's decision on a text replaces its label.

    Corrected rows of other data sets are added. Predictions never are.
    """
    rows, corrections = dataset.rows.select("id", "text", "labels"), dataset.lake.slice(CORRECTIONS, model=model)
    if not (count := corrections.count()):
        return rows, 0
    latest = (
        corrections.read()
        .groupBy("text")
        .agg(F.max_by(F.struct("id", "labels"), F.struct("corrected_at", "id")).alias("last"))
    )
    decided = latest.select("last.id", "text", "last.labels", F.lit(True).alias("corrected"))
    others = rows.join(decided.select("text"), "text", "left_anti").withColumn("corrected", F.lit(False))
    return others.unionByName(decided), count
