"""Sort catalogs into a category hierarchy, and find the ambiguous terms of is-a graphs, on Spark and Delta."""

from importlib import import_module
from typing import Any

# Imported on first use, so that `taxolake --help` and Spark's workers load only what they need.
_PUBLIC = {
    "TaxolakeError": "errors",
    "Settings": "settings",
    "Warehouse": "lake.warehouse",
    "ingest_catalog": "pipeline.ingest",
    "train": "pipeline.train",
    "predict": "pipeline.predict",
    "evaluate": "pipeline.evaluate",
    "featurize": "pipeline.featurize",
    "compare": "pipeline.compare",
    "load_model": "pipeline.models",
    "models": "pipeline.models",
    "review": "pipeline.review",
    "correct": "pipeline.correct",
    "promote": "pipeline.promotion",
    "rollback": "pipeline.promotion",
    "sql": "pipeline.sql",
    "runs": "pipeline.runs",
    "maintain": "pipeline.maintain",
    "register": "pipeline.register",
    "report": "pipeline.report",
    "demo": "pipeline.demo",
    "ingest_isa": "pipeline.isa",
    "build_graph": "pipeline.graph_build",
    "graph_features": "pipeline.graph_features",
    "query_graph": "pipeline.graph_query",
    "neighbourhood_svg": "pipeline.graph_query",
    "export_graph": "pipeline.graph_export",
    "train_polysemy": "pipeline.polysemy_train",
    "score_polysemy": "pipeline.polysemy_score",
}
__all__ = list(_PUBLIC)


def __getattr__(name: str) -> Any:
    if name not in _PUBLIC:
        raise AttributeError(f"module 'taxolake' has no attribute {name!r}")
    return getattr(import_module(f"taxolake.{_PUBLIC[name]}"), name)
