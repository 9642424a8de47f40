"""`report`: one self-contained HTML page about a model, a graph, or both."""

from typing import Any

import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.scoring import SparkClassifier
from taxolake.errors import TaxolakeError
from taxolake.graph.built import open_graph
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.model_store import ModelStore, Version
from taxolake.lake.run_log import job
from taxolake.lake.tables.catalog import METRICS
from taxolake.lake.tables.graph import POLYSEMY, TERMS
from taxolake.lake.warehouse import Warehouse
from taxolake.pages.graph_page import GraphFindings, graph_page
from taxolake.pages.markup import Html, page
from taxolake.pages.model_page import ModelFindings, model_page
from taxolake.pipeline.data import Data, Dataset, open_data, open_training_data
from taxolake.pipeline.graph_query import neighbourhood_svg
from taxolake.pipeline.models import columns_of, load_version
from taxolake.pipeline.output_file import check_output, create_output
from taxolake.sources.text_file import Source

CONFUSIONS, AMBIGUOUS_TERMS, PICTURES = 10, 10, 4


@job("report")
def report(
    lake: Warehouse,
    data: Data | None = None,
    *,
    model: str | None = None,
    graph: str | None = None,
    output: Source = "report.html",
    **options: Any,
) -> dict[str, Any]:
    """Describe `model` on the labelled rows of `data`, or of the data set that it was last evaluated on, and `graph`.

    `options` are those of `CatalogOptions`.
    """
    if not (model or graph) or (data and not model):
        raise TaxolakeError("Say what to report on: --model NAME, --graph NAME, or both.")
    check_output(lake, output, [".html"], data, options.get("taxonomy"))
    parts: list[Html] = []
    if graph:
        with lake.step("Describing the graph"):
            parts = graph_page(_graph_findings(lake, graph))
    if model:
        version = ModelStore(lake).find(model)
        if data:
            opened = open_data(lake, data, model_columns=columns_of(version), **options)
        else:
            opened = open_training_data(lake, _last_evaluated(lake, version), columns_of(version))
        with opened as dataset, lake.step("Describing the model"):
            parts = model_page(_model_findings(dataset, version)) + parts
    with create_output(lake, output) as file:
        file.write(page(f"taxolake: {', '.join(filter(None, [model, graph]))}", parts).encode())
    return {"output": str(output)}


def _last_evaluated(lake: Warehouse, version: Version) -> str:
    metrics = lake.slice(METRICS, model=version["model"], version=version["version"])
    if not (files := metrics.files()):
        raise TaxolakeError("Give labelled rows that the model has not trained on: taxolake report DATA --model NAME.")
    folder = metrics.log.folder
    newest = max(files, key=lambda file: folder.filesystem.get_file_info((folder / file.path).path).mtime)
    return dict(newest.keys)["dataset"]


def _model_findings(dataset: Dataset, version: Version) -> ModelFindings:
    lake, scorer = dataset.lake, SparkClassifier(dataset.lake, load_version(dataset.lake, version))
    hierarchy, tally = scorer.tally(dataset.rows)
    predicted = scorer.predict(dataset.rows.where(F.size("labels") > 0).select("text", F.col("labels").alias("own")))
    rows = f"{tally.rows[0]:,} labelled rows of {dataset.name}"
    description = f"Version {version['version']}, method {version['method']}, on {rows}."
    if dataset.name == version["trained_on"]:
        description += " It trained on this data set, so these scores are too high."
    confusions = _confused_siblings(lake, hierarchy, predicted)
    return ModelFindings(version["model"], description, scorer.classifier.multi_label, hierarchy, tally, confusions)


def _confused_siblings(lake: Warehouse, hierarchy: Hierarchy, predicted: DataFrame) -> list[dict[str, Any]]:
    """A label that was missed, beside a wrong best category with the same parent."""
    wrong = predicted.where("not array_contains(own, path)").selectExpr(
        "explode(own) as truth", "path", "labels", "text"
    )
    pairs = wrong.where("labels is null or not array_contains(labels, truth)").groupBy("truth", "path")
    counted = pairs.agg(F.count("*").alias("rows"), F.expr("array_distinct(array(min(text), max(text))) as examples"))
    with lake.scratch() as scratch:
        parents = [above or [hierarchy.root] for above in hierarchy.parents]
        nodes = F.broadcast(lake.frame(pa.table({"key": hierarchy.keys, "parents": parents}), scratch))
        for side in "truth", "path":
            counted = counted.join(nodes.toDF(side, f"{side}_parents"), side, "inner")
        siblings = counted.where("arrays_overlap(truth_parents, path_parents)").orderBy(F.desc("rows"), "truth", "path")
        return lake.collect(siblings.limit(CONFUSIONS)).to_pylist()


def _graph_findings(lake: Warehouse, graph: str) -> GraphFindings:
    built = open_graph(lake, graph)
    sides = built.read(TERMS).selectExpr("stack(2, 'hypernyms', in_degree, 'hyponyms', out_degree) as (side, degree)")
    # Distinct degrees number at most about the square root of twice the edges.
    counted = lake.collect(sides.where("degree > 0").groupBy("side", "degree").count()).to_pylist()
    degrees = {
        side: sorted((row["degree"], row["count"]) for row in counted if row["side"] == side)
        for side in ("hypernyms", "hyponyms")
    }
    scores = lake.slice(POLYSEMY, graph=graph).read().orderBy(F.desc("probability"), "term")
    ambiguous = lake.collect(scores.limit(AMBIGUOUS_TERMS)).to_pylist()
    pictures = {row["term"]: neighbourhood_svg(lake, graph, row["term"]) for row in ambiguous[:PICTURES]}
    return GraphFindings(graph, built.statistics, degrees, ambiguous, pictures)
