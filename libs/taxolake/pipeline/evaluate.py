"""`evaluate`: a model's scores on labelled rows."""

from typing import Any

import pyarrow as pa

from taxolake.classify.families import labelled
from taxolake.classify.scoring import SparkClassifier
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import job
from taxolake.lake.tables.catalog import METRICS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, open_data
from taxolake.pipeline.models import columns_of, load_version
from taxolake.pipeline.training_texts import trained_on


@job("evaluate")
def evaluate(lake: Warehouse, data: Data, *, model: str, **options: Any) -> dict[str, Any]:
    """Score `model` on the labelled rows of `data`. `metrics` gets these figures, and those of each category.

    `options` are those of `CatalogOptions`.
    """
    version = ModelStore(lake).find(model)
    keys = {"model": version["model"], "version": version["version"]}
    with open_data(lake, data, model_columns=columns_of(version), **options) as dataset, lake.step("Scoring"):
        classifier = load_version(lake, version)
        hierarchy, tally = SparkClassifier(lake, classifier).tally(dataset.rows)
        seen = trained_on(lake, [version], labelled(dataset.rows)).count()
    overall, levels = tally.overall(classifier.multi_label), tally.by_level(hierarchy, classifier.multi_label)
    scopes = {
        "overall": [overall],
        "level": levels,
        "category": tally.by_category(hierarchy),
        "calibration": tally.by_confidence(),
    }
    rows = [
        {
            "scope": scope,
            "level": entry.get("level"),
            "category": entry.get("category"),
            "metric": metric,
            "value": float(value),
        }
        for scope, entries in scopes.items()
        for entry in entries
        for metric, value in entry.items()
        if metric not in ("level", "category")
    ]
    lake.slice(METRICS, dataset=dataset.name, **keys).replace(pa.Table.from_pylist(rows, METRICS.file_schema))
    unseen = sorted(hierarchy.index.keys() - classifier.hierarchy.index.keys())
    result = keys | dataset.counts | overall | {"rows_trained_on": seen, "unknown_categories": len(unseen)}
    if seen:
        result["note"] = f"The model trained on {seen:,} of these rows, so it will do worse on new ones."
    return result | {"levels": levels}
