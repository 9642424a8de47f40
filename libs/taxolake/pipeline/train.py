"""`train`: a new immutable version of a model."""

import hashlib
import json
import uuid
from importlib import metadata
from pathlib import Path
from typing import Any

import numpy as np
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.families import find_families
from taxolake.classify.fitting import fit_classifier
from taxolake.classify.method import scorer_class
from taxolake.errors import TaxolakeError
from taxolake.lake.model_store import ModelStore, Version, make_live, split_reference, summary_of
from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.corrections import Decisions, category_history, retired_by, training_rows
from taxolake.pipeline.data import Data, Dataset, open_data
from taxolake.pipeline.ingest import stored_hierarchy
from taxolake.pipeline.training_texts import store_training_texts

UNSHOWN = "settings", "columns", "fingerprint", "added", "retired"
"""Parts of a version's summary that only later jobs read."""


@job("train")
def train(
    lake: Warehouse,
    data: Data,
    *,
    model: str,
    method: str = "linear",
    promote: bool = False,
    encoder: str | None = None,
    multi_label: bool | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train the next version of `model` on the labelled rows of `data`, and on what people corrected.

    The first version is live. With `promote` a later one goes live at once, without the `promote` job's comparison.
    Where the latest version was trained on the same rows in the same way, that version is the result.
    `encoder` names a pretrained sentence encoder for the default method. `multi_label` forces a model with several
    labels a row, or with one, for later versions too. `options` are those of `CatalogOptions`.
    """
    scorer_class(method)
    if encoder:
        if method != "linear":
            raise TaxolakeError(f"--encoder works with the method linear, not with {method}.")
        lake = lake.with_settings({"linear.encoder": encoder})
    if split_reference(model)[1] is not None:
        raise TaxolakeError(f"Versions are numbered for you: give the model's name without the @ part, not {model!r}.")
    store = ModelStore(lake)
    versions = store.versions(model)  # refuses a bad name before the work starts
    latest = summary_of(versions[-1]) if versions else {}
    lake = _with_label_mode(lake, multi_label, latest)
    with open_data(lake, data, model_columns=latest.get("columns"), **options) as dataset, lake.scratch() as scratch:
        own = dataset.hierarchy
        retired = retired_by(lake, versions, own)
        decisions = Decisions.read(lake, model, retired)
        rows = training_rows(dataset, decisions, scratch)
        declared = stored_hierarchy(lake, dataset.name, declared_only=True)
        fingerprint = _fingerprint(dataset, rows, method, own.to_json(), len(declared))
        if fingerprint == latest.get("fingerprint"):
            number = versions[-1]["version"]
            if promote:
                store.change(model, lambda present: make_live(present, number))
            note = f"Version {number} has the same rows, decisions, method and settings, so no other was trained."
            return _result(store.find(f"{model}@{number}"), dataset, decisions) | {"note": note}
        fitted = fit_classifier(lake, dataset.name, find_families(lake, rows, scratch), declared, method)
        artifact = uuid.uuid4().hex
        store_training_texts(lake, artifact, fitted.data.rows)
    hierarchy, reached = fitted.data.hierarchy, fitted.data.rows_under
    summary = {
        "labelled_rows": int(reached[-1]),
        "corrections": len(decisions),
        "categories": len(hierarchy),
        "multi_label": fitted.data.multi_label,
        "rows_with_several_labels": fitted.rows_with_several_labels,
        "checked_by": "cross-validation" if fitted.data.folds else "held-out rows",
        "held_out": fitted.held_out_scores,
        "held_out_variants": fitted.variant_scores,
        "categories_without_rows": [hierarchy.keys[node] for node in np.flatnonzero(reached[:-1] == 0)],
        "settings": _settings(lake),
        "columns": dataset.remembered_columns,
        "fingerprint": fingerprint,
        **category_history(hierarchy, own, retired),
    }
    with lake.step("Storing the model"):
        version = store.save(
            model,
            fitted.classifier.contents(),
            method=method,
            trained_on=dataset.name,
            summary=summary,
            live=promote,
            artifact=artifact,
        )
    return _result(version, dataset, decisions)


def _with_label_mode(lake: Warehouse, option: bool | None, latest: dict[str, Any]) -> Warehouse:
    """The option wins over the setting, and that over what the latest version was forced to be."""
    earlier = latest.get("settings", {}).get("multi_label", {}).get("enabled")
    forced = [choice for choice in (option, lake.settings.multi_label.enabled, earlier) if choice is not None]
    return lake.with_settings({"multi_label.enabled": forced[0]}) if forced else lake


def _result(version: Version, dataset: Dataset, decisions: Decisions) -> dict[str, Any]:
    result = {name: version[name] for name in ("model", "version", "live", "method")} | dataset.counts
    result |= {name: value for name, value in summary_of(version).items() if name not in UNSHOWN}
    if (several := result["rows_with_several_labels"]) and not result["multi_label"]:
        result["note"] = (
            f"The model gives one label a row: of the {several:,} rows with several, it learnt the first. "
            "--multi-label trains on them all."
        )
    return result | {"size_mb": version["size_bytes"] / 1e6} | decisions.retired_listing


def _settings(lake: Warehouse) -> dict[str, Any]:
    return lake.settings.model_dump(mode="json", exclude_defaults=True, exclude={"spark", "warehouse"})


def _fingerprint(dataset: Dataset, rows: DataFrame, *choices: object) -> str:
    """A digest of all that decides what a training makes. Its `choices` must be values that JSON can hold."""
    settings = dataset.lake.settings
    # Summed as decimals, which do not overflow, so that the order of the rows doesn't matter.
    row_hashes = F.xxhash64(*rows.columns).cast("decimal(38, 0)")
    encoder_files = sorted(Path(settings.linear.encoder).rglob("*")) if settings.linear.encoder else []
    parts = [
        [release.version for release in metadata.distributions(name="taxolake")][:1],
        dataset.name,
        dataset.remembered_columns,
        rows.agg(F.count("*"), F.sum(row_hashes).cast("string")).first(),
        _settings(dataset.lake),
        settings.spark.task_memory_mb,
        [(path.name, path.stat().st_mtime_ns) for path in encoder_files if path.is_file()],
        choices,
    ]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:32]
