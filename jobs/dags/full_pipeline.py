"""Airflow DAG: from a catalog and an is-a dump to features and evaluated classifiers."""

from taxolake_tasks import job, setting, taxolake_dag

CATALOG = ["dataset", "catalog", "test_catalog", "model", "method"]
GRAPH = ["graph", "isa", "isa_format", "senses", "vectors"]

with taxolake_dag("full_pipeline", "Ingest, compute features, train and evaluate.", CATALOG + GRAPH) as dag:
    dataset, test, model, graph = map(setting, ("dataset", "test_catalog", "model", "graph"))

    (
        job("ingest_catalog", "ingest", "catalog", setting("catalog"), name=dataset)
        >> [job(kind.replace("-", "_"), "featurize", dataset, kind=kind) for kind in ("bag-of-words", "word2vec")]
        >> job("train", "train", dataset, model=model, method=setting("method"))
        # The first version is live already. On a later run this keeps a worse one from replacing it.
        >> job("promote", "promote", model, "latest", "--if-better", data=test)
        >> job("evaluate", "evaluate", test, model=model)
    )
    (
        job("ingest_isa", "ingest", "isa", setting("isa"), name=graph, format=setting("isa_format"))
        >> job("build_graph", "graph", "build", graph)
        >> job("graph_features", "graph", "features", graph)
        >> job("train_polysemy", "polysemy", "train", graph, senses=setting("senses"), vectors=setting("vectors"))
        >> job("score_polysemy", "polysemy", "score", graph)
    )
