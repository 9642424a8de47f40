"""`graph build`: from `isa_tuples` to `edges`, `terms` and `graphs`."""

from collections.abc import Sequence

import pyarrow as pa

from taxolake.errors import TaxolakeError
from taxolake.graph.built import check_ingested, statistics_of
from taxolake.graph.components import stage_terms
from taxolake.graph.contraction import BYTES_PER_EDGE
from taxolake.graph.edges import chosen_patterns, digest_of, edges_of
from taxolake.lake.run_log import Result, job
from taxolake.lake.tables.graph import EDGES, GRAPHS, ISA_TUPLES, POLYSEMY, TERM_FEATURES, TERMS
from taxolake.lake.warehouse import Warehouse

TUPLES_PER_PARTITION = 1_000_000  # their sums fit a task's heap without spilling
MAX_PARTITIONS = 10_000


@job("graph build")
def build_graph(
    lake: Warehouse, name: str, *, min_frequency: int = 3, patterns: str | Sequence[str] = "top20"
) -> Result:
    """Keep the tuples with a chosen pattern, sum them by pair, and make each frequent pair an edge.

    `patterns` is `top20`, `all`, or pattern ids. Features and scores survive a build that gives the same edges.
    """
    if not 0 <= min_frequency < 2**63:
        raise TaxolakeError(f"--min-frequency is a count of 0 or more, not {min_frequency}.")
    pattern_ids = chosen_patterns(patterns)
    check_ingested(lake, name)
    tuples, edges, terms, graphs = (lake.slice(table, graph=name) for table in (ISA_TUPLES, EDGES, TERMS, GRAPHS))
    tuple_count = tuples.count()
    with lake.step("Summing the tuples into edges"):
        lake.expect_python_tasks()
        partitions = _partitions(lake, tuple_count)
        staged_edges = edges.write(
            edges_of(tuples.read(), patterns=pattern_ids, min_frequency=min_frequency, partitions=partitions)
        )
        if not (edge_files := edges.staged_files(staged_edges)):
            staged_edges.delete()
            raise TaxolakeError(
                f"None of the {tuple_count:,} tuples of {name!r} makes an edge. "
                "Try a lower --min-frequency, or --patterns all."
            )
        digest = digest_of(edges.read(edge_files))
    with lake.step("Finding the components"):
        staged_terms = stage_terms(edges, edge_files, terms)
    edge_count, nodes = (
        sum(file.rows for file in files) for files in (edge_files, terms.staged_files(staged_terms.folder))
    )
    statistics = {
        "nodes": nodes,
        "edges": edge_count,
        "components": staged_terms.components,
        "largest_component": staged_terms.largest_component,
        "average_degree": 2 * edge_count / nodes,
        "min_frequency": min_frequency,
    }
    if statistics_of(lake, name).get("digest") != digest:
        # Delta commits one table at a time. Without its row in `graphs`, no job takes a half-replaced graph for whole.
        for table in (GRAPHS, POLYSEMY, TERM_FEATURES):
            lake.slice(table, graph=name).clear()
    edges.publish(staged_edges)
    terms.publish(staged_terms.folder)
    graphs.replace(pa.Table.from_pylist([statistics | {"patterns": pattern_ids, "digest": digest}], GRAPHS.file_schema))
    return {"graph": name, "tuples": tuple_count, **statistics}


def _partitions(lake: Warehouse, tuples: int) -> int:
    """Each becomes one file of edges, and the contraction can't split a file."""
    each = min(TUPLES_PER_PARTITION, lake.settings.spark.task_memory_mb * 2**20 // BYTES_PER_EDGE)
    rounds = -(-tuples // (each * lake.cores))
    return lake.settings.graph.partitions or min(rounds * lake.cores, MAX_PARTITIONS)
