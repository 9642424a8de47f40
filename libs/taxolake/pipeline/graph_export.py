"""`graph export`: a graph as the two CSV files that Neo4j's bulk importer takes."""

import os
import shlex
from collections.abc import Iterable

import pyarrow as pa
import pyarrow.csv

from taxolake.graph.built import BuiltGraph, open_graph
from taxolake.lake.folder import Folder
from taxolake.lake.run_log import Result, job
from taxolake.lake.tables.graph import EDGES, POLYSEMY, TERM_FEATURES, TERMS
from taxolake.lake.warehouse import Warehouse

_ROLES = {"term": "term:ID(Term)", "hyponym": ":START_ID(Term)", "hypernym": ":END_ID(Term)"}
_TYPES = {pa.string(): "string", pa.int64(): "long", pa.float64(): "double", pa.bool_(): "boolean"}


@job("graph export")
def export_graph(lake: Warehouse, name: str, *, output: str | os.PathLike[str] = "neo4j-import") -> Result:
    """Write terms.csv and edges.csv, for `(:Term)-[:IS_A]->(:Term)` from hyponym to hypernym.

    Terms carry their features and polysemy scores, where those have been computed.
    """
    graph, folder = open_graph(lake, name), lake.locate(output).folder
    with lake.step("Writing the files"):
        nodes = _write_csv(folder, "terms.csv", _terms(graph))
        edges = _write_csv(folder, "edges.csv", graph.scan(EDGES).to_batches())
    files = [f"--nodes=Term={(folder / 'terms.csv').path}", f"--relationships=IS_A={(folder / 'edges.csv').path}"]
    command = shlex.join(["neo4j-admin", "database", "import", "full", "neo4j", *files])
    return {"graph": name, "output": os.fspath(output), "nodes": nodes, "edges": edges, "import_command": command}


def _terms(graph: BuiltGraph) -> Iterable[pa.RecordBatch]:
    derived = [graph.lake.slice(table, graph=graph.name) for table in (TERM_FEATURES, POLYSEMY)]
    if not (present := [table for table in derived if table.files()]):
        return graph.scan(TERMS).to_batches()
    terms = graph.read(TERMS)
    for table in present:
        terms = terms.join(table.read().drop("version"), "term", "left")
    return graph.lake.stream(terms)


def _write_csv(folder: Folder, name: str, batches: Iterable[pa.RecordBatch]) -> int:
    """Text is quoted and otherwise unchanged: these files are for the importer, not for a spreadsheet."""
    rows = 0
    with folder.create(name) as file:
        for batch in filter(len, batches):
            if not rows:
                header = (_ROLES.get(field.name, f"{field.name}:{_TYPES[field.type]}") for field in batch.schema)
                file.write(f"{','.join(header)}\n".encode())
            pyarrow.csv.write_csv(batch, file, pyarrow.csv.WriteOptions(include_header=False))
            rows += len(batch)
    return rows
