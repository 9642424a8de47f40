"""`polysemy train`: a classifier of ambiguous terms, from a sense inventory and word vectors."""

import os
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.graph.built import BuiltGraph, open_graph
from taxolake.graph.feature_tasks import add_features
from taxolake.graph.index import GraphIndex, index_graph
from taxolake.lake.model_store import ModelStore
from taxolake.lake.run_log import Result, job
from taxolake.lake.table import TEXT
from taxolake.lake.tables.graph import EDGES, TERM_FEATURES
from taxolake.lake.warehouse import Warehouse
from taxolake.polysemy.classifiers import BASELINE, Recipe, has_torch
from taxolake.polysemy.context import Context, KeyedVectors, gather_context, keyed_vectors, vocabulary_of
from taxolake.polysemy.features import term_features
from taxolake.polysemy.ground_truth import Labelled, balanced_sample, label_nodes
from taxolake.polysemy.model import PolysemyModel, calibrate
from taxolake.polysemy.study import run_study
from taxolake.polysemy.trials import Examples, cross_validate, macro_scores
from taxolake.sources.isa_text import open_content
from taxolake.sources.senses import SENSES, read_senses
from taxolake.sources.text_file import Source, as_paths
from taxolake.sources.vectors import read_vectors
from taxolake.text.word2vec import train_word_vectors


@job("polysemy train")
def train_polysemy(
    lake: Warehouse,
    name: str,
    *,
    senses: Source | Sequence[Source],
    vectors: Source | None = None,
    classifier: str = "kernel",
    features: str = "all",
    study: bool = False,
    encoding: str = "utf-8",
) -> Result:
    """Fit on a balanced sample of the terms that `senses` label, and make that the graph's live polysemy model.

    `f1` is the macro F1 of five-fold cross-validation. `study` adds the paper's Tables 2 and 3 for each inventory.
    """
    recipe, graph, settings = Recipe(classifier, features), open_graph(lake, name), lake.settings
    recipe.check()
    if vectors is not None:
        with open_content(lake.locate(vectors).folder, os.fspath(vectors)):
            pass  # a missing file should not come to light minutes later
    with lake.step("Indexing the graph and its labels"):
        index, inventories = _index_with_labels(graph, as_paths(senses), encoding)
        truth = list(inventories)[-1]
        samples = {
            inventory: balanced_sample(labelled, inventory, settings.graph.max_training_terms, settings.seed)
            for inventory, labelled in inventories.items()
            if study or inventory == truth
        }
    with lake.step("Reading the word vectors" if vectors else "Training word vectors"):
        word_vectors = _word_vectors(graph, vectors, encoding)
        context = gather_context(graph, index, word_vectors)
    add_features(graph, index, np.unique(np.concatenate([sample.nodes for sample in samples.values()])))
    with lake.step("Training and cross-validating"):
        examples = {inventory: _examples(graph, index, context, sample) for inventory, sample in samples.items()}
        sampled, labels = examples[truth]
        scores, baseline_scores = cross_validate(lake, examples[truth], [recipe, BASELINE])
        fitted = recipe.new(settings.seed).fit(sampled, labels)
    polysemous = inventories[truth].polysemous
    summary: Result = {
        "classifier": classifier,
        "features": features,
        **macro_scores(labels, scores),
        "baseline_f1": macro_scores(labels, baseline_scores)["f1"],
        "inventory": truth,
        "polysemous": int(polysemous.sum()),
        "monosemous": int((~polysemous).sum()),
        "training_terms": len(labels),
        "share_with_vector": float(sampled.vectors.any(axis=1).mean()),
    }
    if study:
        summary |= _study(lake, examples)
    calibration = calibrate(scores, labels, polysemous.mean())
    model = PolysemyModel(recipe, fitted, calibration, word_vectors, inventories[truth], graph.statistics["digest"])
    stored = ModelStore(lake, "polysemy").save(
        name, model.to_contents(), method=classifier, trained_on=name, summary=summary, live=True
    )
    return {"graph": name, "version": stored["version"], **summary}


def _index_with_labels(graph: BuiltGraph, senses: list[str], encoding: str) -> tuple[GraphIndex, dict[str, Labelled]]:
    """The senses are read first, so that a bad file is refused before Spark starts."""
    lake = graph.lake
    with lake.scratch() as scratch:
        batches = (batch for path in senses for batch in read_senses(lake.locate(path).folder, path, encoding))
        for number, batch in enumerate(batches):
            scratch.write_parquet(f"{number}.parquet", batch)
        index = index_graph(graph)
        return index, label_nodes(lake, index, lake.read_parquet([scratch.uri], SENSES))


def _word_vectors(graph: BuiltGraph, path: Source | None, encoding: str) -> KeyedVectors:
    lake, vocabulary = graph.lake, vocabulary_of(graph)
    if path is not None:
        wanted = set(vocabulary["word"].to_pylist())
        words, vectors = read_vectors(lake.locate(path).folder, os.fspath(path), wanted, encoding)
        return keyed_vectors(vocabulary, pa.array(words, TEXT), vectors)
    # An edge is a sentence: most terms alone are too short to give a word any context.
    sentences = graph.read(EDGES).select(F.split(F.concat_ws(" ", "hyponym", "hypernym"), " "))
    trained = train_word_vectors(lake, sentences, lake.settings.graph.word_vectors)
    if not len(trained.words):
        raise TaxolakeError("No word of the graph is frequent enough to train a vector. Give --vectors.")
    return keyed_vectors(vocabulary, trained.words, trained.vectors)


def _examples(graph: BuiltGraph, index: GraphIndex, context: Context, sample: Labelled) -> Examples:
    lake, keys = graph.lake, pa.array(index.keys[sample.nodes])
    with lake.scratch() as scratch:
        stored = lake.slice(TERM_FEATURES, graph=graph.name).read().withColumn("key", index.key())
        rows = lake.collect(stored.join(lake.frame(pa.table({"key": keys}), scratch), "key", "left_semi"))
    graph.check_unchanged()
    return Examples(
        term_features(context, rows.take(pc.index_in(keys, rows["key"].combine_chunks()))), sample.polysemous
    )


def _study(lake: Warehouse, examples: dict[str, Examples]) -> Result:
    tables: Result = {"study_classifiers": [], "study_features": []}
    for inventory, chosen in examples.items():
        with lake.step(f"Comparing the paper's classifiers ({inventory})"):
            for table, rows in zip(tables.values(), run_study(lake, chosen), strict=True):
                table += [{"inventory": inventory, **row} for row in rows]
    return (
        tables if has_torch() else tables | {"note": "The study left out the network, which needs the extra `neural`."}
    )
