"""`polysemy score`: a probability for every term, and the share of the terms that are ambiguous."""

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.graph.built import open_graph
from taxolake.graph.feature_tasks import add_features
from taxolake.graph.index import index_graph
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import Result, job
from taxolake.lake.shipping import Shipped, ship
from taxolake.lake.tables.graph import POLYSEMY, TERM_FEATURES
from taxolake.lake.warehouse import Warehouse
from taxolake.polysemy.classifiers import Classifier
from taxolake.polysemy.context import Context, gather_context
from taxolake.polysemy.features import term_features
from taxolake.polysemy.model import Calibration, PolysemyModel

TERMS_IN_TASK = 200_000
TERMS_IN_BATCH = 4096
MOST_AMBIGUOUS_SHOWN = 10
NOTE = (
    "Outside the sense inventory the share is an extrapolation: it assumes that those terms are as often ambiguous as "
    "inventory terms with the same features."
)


class _Scorer(NamedTuple):
    context: Context
    classifier: Classifier
    calibration: Calibration
    labels: np.ndarray
    """For each node 1 if polysemous, 0 if monosemous, and -1 outside the inventory."""


@job("polysemy score")
def score_polysemy(lake: Warehouse, name: str) -> Result:
    """Score every term with the graph's live polysemy model, computing any missing features first."""
    graph, store = open_graph(lake, name), ModelStore(lake, "polysemy")
    if not (version := next((version for version in store.versions(name) if version["live"]), None)):
        raise TaxolakeError(f"The graph {name!r} has no polysemy model. Run `taxolake polysemy train` on it first.")
    model = PolysemyModel.from_contents(store.load(version))
    if model.graph_digest != graph.statistics["digest"]:
        raise TaxolakeError(f"The edges of {name!r} changed after its polysemy model was trained. Train it again.")
    with lake.step("Indexing the graph"):
        index = index_graph(graph)
        context = gather_context(graph, index, model.vectors)
    add_features(graph, index, np.arange(len(index.keys), dtype=np.int32))
    labels = np.full(len(index.keys), -1, np.int8)
    labels[model.inventory.nodes] = model.inventory.polysemous
    target = lake.slice(POLYSEMY, graph=name)
    with lake.step(f"Scoring {len(labels):,} terms"):
        score = functools.partial(
            _score, ship(lake.spark, _Scorer(context, model.classifier, model.calibration, labels))
        )
        terms = lake.slice(TERM_FEATURES, graph=name).read().withColumn("key", index.key())
        tasks = max(lake.cores, len(labels) // TERMS_IN_TASK)
        scored = terms.repartition(tasks, "key").mapInArrow(
            score, "term string, probability double, polysemous boolean"
        )
        staged = target.write(scored.withColumn("version", F.lit(version["version"])))
        graph.check_unchanged()
        target.publish(staged)
        return {"graph": name, "version": version["version"], **_shares(target.read())}


def _score(shipped: Shipped[_Scorer], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    context, classifier, calibration, labels = shipped.load()
    for rows in (
        batch.slice(start, TERMS_IN_BATCH) for batch in batches for start in range(0, len(batch), TERMS_IN_BATCH)
    ):
        probabilities = calibration.probabilities(classifier.scores(term_features(context, rows)))
        known = np.asarray(labels[context.nodes.find(np.asarray(rows["key"]))])
        yield pa.record_batch(
            {"term": rows["term"], "probability": probabilities, "polysemous": pa.array(known > 0, mask=known < 0)}
        )


def _shares(scored: DataFrame) -> Result:
    """The inventory's own labels count where there are any, and the probabilities elsewhere."""
    label, outside = F.col("polysemous").cast("double"), F.col("polysemous").isNull()
    shares = scored.agg(
        F.count("*").alias("terms"),
        F.avg(F.coalesce(label, F.col("probability"))).alias("estimated_share"),
        F.count(label).alias("inventory_terms"),
        F.avg(label).alias("inventory_share"),
        F.avg(F.when(~outside, F.col("probability"))).alias("inventory_mean_probability"),
        F.count_if(outside).alias("outside_terms"),
        F.avg(F.when(outside, F.col("probability"))).alias("outside_share_extrapolated"),
    ).collect()[0]
    top = scored.where(outside).orderBy(F.desc("probability"), "term").select("term", "probability")
    return shares.asDict() | {
        "note": NOTE if shares["outside_terms"] else None,
        "most_ambiguous_outside_inventory": [row.asDict() for row in top.take(MOST_AMBIGUOUS_SHOWN)],
    }
