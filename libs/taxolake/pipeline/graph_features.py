"""`graph features`: the six neighbourhood features into `term_features`."""

import os
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.graph.built import BuiltGraph, open_graph
from taxolake.graph.feature_tasks import add_features, nodes_of
from taxolake.graph.index import index_graph
from taxolake.lake.run_log import Result, job
from taxolake.lake.table import TEXT
from taxolake.lake.tables.graph import TERM_FEATURES, TERMS
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.isa_text import text_lines
from taxolake.sources.terms import normalise_term, unquoted

MAX_UNKNOWN_SHOWN = 20


@job("graph features")
def graph_features(
    lake: Warehouse, name: str, *, terms: str | os.PathLike[str] | Iterable[str] | None = None, encoding: str = "utf-8"
) -> Result:
    """Add the features of `terms`, or of every term. `terms` is a collection, or a file with one term a line.

    Terms that have their features are skipped, and a killed run resumes from its finished shards.
    """
    graph, stored = open_graph(lake, name), lake.slice(TERM_FEATURES, graph=name)
    listed = None if terms is None else _listed_terms(lake, terms, encoding)
    found = None if listed is None else _found_in(graph, listed)
    counts = {"computed": 0, "shards": 0, "resumed_shards": 0}
    if stored.count() < graph.statistics["nodes"]:
        with lake.step("Indexing the graph"):
            index = index_graph(graph)
        with lake.scratch() as scratch:
            nodes = (
                np.arange(len(index.keys), dtype=np.int32)
                if found is None
                else nodes_of(graph, index, lake.frame(found, scratch))
            )
        counts = add_features(graph, index, nodes)
    result = {"graph": name, "terms": graph.statistics["nodes"] if found is None else len(found), **counts}
    if listed is not None and found is not None:
        unknown = listed.filter(pc.invert(pc.is_in(listed, found["term"])))
        result |= {"not_in_graph": len(unknown), "not_in_graph_examples": unknown[:MAX_UNKNOWN_SHOWN].to_pylist()}
    return result | {"terms_with_features": stored.count()}


def _listed_terms(lake: Warehouse, terms: str | os.PathLike[str] | Iterable[str], encoding: str) -> pa.Array:
    if isinstance(terms, str | os.PathLike):
        lines = text_lines(lake.locate(terms).folder, os.fspath(terms), encoding)
        terms = (unquoted(line.lstrip()).partition("\t")[0] for _, line in lines)
    return pa.array(map(normalise_term, terms), TEXT).unique()


def _found_in(graph: BuiltGraph, listed: pa.Array) -> pa.Table:
    found = graph.scan(TERMS).to_table(["term"], pc.field("term").isin(listed))
    if not len(found):
        example = f", such as {listed[0].as_py()!r}," if len(listed) else ""
        raise TaxolakeError(f"None of the {len(listed):,} listed terms{example} is in the graph {graph.name!r}.")
    return found
