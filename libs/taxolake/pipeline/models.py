"""`models`, and loading a model into a Python process."""

from typing import Any

from taxolake.classify.classifier import Classifier
from taxolake.lake.failures import plain_errors
from taxolake.lake.model_store import ModelStore, Version, summary_of
from taxolake.lake.warehouse import Warehouse


@plain_errors()
def load_model(lake: Warehouse, model: str) -> Classifier:
    """`model` is a name or `name@version`. Neither this nor the result's `predict` starts Spark."""
    return load_version(lake, ModelStore(lake).find(model))


def load_version(lake: Warehouse, version: Version) -> Classifier:
    return Classifier.restore(ModelStore(lake).load(version))


def columns_of(version: Version) -> dict[str, Any]:
    """The columns that the version trained on, for `open_data`. Empty where an older release stored it."""
    return summary_of(version).get("columns", {})


@plain_errors()
def models(lake: Warehouse, model: str | None = None) -> list[dict[str, Any]]:
    """Every version of one classifier, or of all."""
    store = ModelStore(lake)
    names = [store.find(model)["model"]] if model else store.names()
    return [_described(version) for name in names for version in store.versions(name)]


def _described(version: Version) -> dict[str, Any]:
    summary = summary_of(version)
    shown = {name: version[name] for name in ("model", "version", "live", "method", "trained_on", "created_at")}
    scores = summary["held_out"]
    f1 = scores.get("micro_f1", scores.get("weighted_f1"))
    return shown | {"rows": summary["labelled_rows"], "held_out_f1": f1, "size_mb": version["size_bytes"] / 1e6}
