"""`demo`: both halves of the product, end to end on synthetic data."""

from typing import Any

from taxolake.lake.run_log import job
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.demo_graph import demo_graph
from taxolake.pipeline.evaluate import evaluate
from taxolake.pipeline.ingest import ingest_catalog
from taxolake.pipeline.predict import predict
from taxolake.pipeline.report import report
from taxolake.pipeline.sql import sql
from taxolake.pipeline.train import train
from taxolake.sources.sample_catalog import Product, sample_catalog
from taxolake.sources.spreadsheet import write_csv
from taxolake.sources.text_file import Source

MODEL, GRAPH, TRAINING, NEW = "demo", "demo", "demo-catalog", "demo-new-products"
QUERY = (
    "SELECT path, count(*) AS products, round(avg(confidence), 2) AS confidence FROM predictions "
    f"WHERE dataset = '{NEW}' GROUP BY path ORDER BY products DESC, path LIMIT 5"
)


@job("demo")
def demo(lake: Warehouse, output: Source = "demo-report.html") -> dict[str, Any]:
    """Classify a shop's catalog, find the ambiguous terms of a small graph, and write a report on both."""
    with lake.scratch() as scratch:
        for seed, (name, rows) in enumerate({TRAINING: 4000, NEW: 1000}.items()):
            with scratch.create(f"{name}.csv") as file:
                write_csv(file, Product._fields, sample_catalog(rows, seed))
            place = scratch / f"{name}.csv"
            ingest_catalog(lake, place.address, name=name)
    train(lake, TRAINING, model=MODEL, promote=True)
    predicted = predict(lake, NEW, model=MODEL, precision=0.95)
    scores = evaluate(lake, NEW, model=MODEL)
    examples = f"SELECT text, path, confidence FROM predictions WHERE dataset = '{NEW}' ORDER BY position LIMIT 6"
    graph = demo_graph(lake, GRAPH)
    terms = f"SELECT term, probability FROM polysemy WHERE graph = '{GRAPH}' ORDER BY probability DESC, term LIMIT 6"
    return {
        "predictions": lake.collect(sql(lake, examples)).to_pylist(),
        "scores": {name: scores[name] for name in ("weighted_f1", "accuracy", "hierarchical_f1")}
        | {"accepted_at_95%_precision": predicted["coverage"]},
        "query": QUERY,
        "query_rows": lake.collect(sql(lake, QUERY)).to_pylist(),
        "graph": {name: graph["build"][name] for name in ("nodes", "edges", "components")},
        "ambiguous_terms": lake.collect(sql(lake, terms)).to_pylist(),
        "report": report(lake, NEW, model=MODEL, graph=GRAPH, output=output)["output"],
    }
