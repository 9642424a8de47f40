"""Components and neighbourhood features on a synthetic graph with hubs, beside their peers. Results are compared too.

python -m tests.benchmarks.graph_hubs 3.3e6 components features   6.5M edges: GraphFrames alone; every term's features
python -m tests.benchmarks.graph_hubs 33e6 common query           65M edges: the features of 30,000 common terms
"""

import argparse
import os
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numba import njit
from scipy.sparse.csgraph import connected_components

from taxolake import Warehouse
from taxolake.graph.adjacency import edge_matrix
from taxolake.graph.components import label_components
from taxolake.graph.neighbourhoods import FEATURES
from taxolake.lake.tables.graph import TERM_FEATURES
from tests.benchmarks.graph_generators import hub_graph, write_pairs
from tests.benchmarks.measure import measure, report, taxolake

CORES = os.cpu_count()
COMMON_TERMS = 30_000


def graphframes_peer(edges, output):
    """GraphFrames on the whole graph, with taxolake's own options and long ids made beforehand."""
    lake = Warehouse(output)
    label_components(lake, lake.spark.read.parquet(edges)).write.parquet(output)


@njit(cache=True, nogil=True)
def traverse(terms, first, second, up):
    """The plain way, one term at a time: list the members, then check each member's hypernyms."""
    size = len(up[0]) - 1
    visitor, group, members = np.full(size, -1, np.int32), np.empty(size, np.int32), np.empty(size, np.int32)
    result = np.zeros((len(terms), 3), np.int64)
    for row, term in enumerate(terms):
        anchors = first[1][first[0][term] : first[0][term + 1]]
        leaders, components, count, edges = np.arange(len(anchors)), len(anchors), len(anchors), 0
        members[:count], visitor[anchors], group[anchors] = anchors, row, leaders
        for place, anchor in enumerate(anchors):
            for member in second[1][second[0][anchor] : second[0][anchor + 1]]:
                if visitor[member] != row and member != term:
                    members[count], visitor[member], group[member] = member, row, place
                    count += 1
        for member in members[:count]:
            for position in range(up[0][member], up[0][member + 1]):
                if visitor[up[1][position]] == row:
                    edges += 1
                    if components > 1:
                        one, other = leader(leaders, group[member]), leader(leaders, group[up[1][position]])
                        leaders[one], components = other, components - (one != other)
        result[row] = components, count, edges
    return result


@njit(cache=True)
def leader(leaders, place):
    while leaders[place] != place:
        leaders[place] = leaders[leaders[place]]
        place = leaders[place]
    return place


def compare_features(warehouse, run, matrix, places, sample):
    """The peer gets its graph and compiled code for free, and is timed on a sample, on every core."""
    up, down = ((rows.indptr, rows.indices) for rows in (matrix, matrix.tocsc()))

    def plain(terms):
        return np.hstack([traverse(terms, up, down, up), traverse(terms, down, up, up)])

    def timed(terms):
        started = time.perf_counter()
        return plain(terms), time.perf_counter() - started

    plain(places[-1:])
    with ThreadPoolExecutor(CORES) as pool:
        expected, seconds = zip(*pool.map(timed, np.array_split(places[sample], CORES)), strict=True)
    names = pa.array([f"t{rank}" for rank in sample])
    stored = Warehouse(warehouse).slice(TERM_FEATURES, graph="g").scan().to_table(filter=pc.field("term").isin(names))
    stored = stored.take(pc.index_in(names, stored["term"].combine_chunks()))
    assert (np.column_stack([stored[name] for name in FEATURES]) == np.vstack(expected)).all()
    ours, theirs = run.result["computed"] / run.seconds, len(sample) * CORES / sum(seconds)
    report(
        tool="graph features",
        terms=run.result["computed"],
        seconds=run.seconds,
        peak_gb=run.peak_gb,
        per_second=round(ours),
    )
    report(tool="traversal", sample=len(sample), per_second=round(theirs, 1), ratio=round(ours / theirs, 1), equal=True)


def build_from(folder, hyponyms, hypernyms, matrix):
    write_pairs(folder / "pairs", hyponyms, hypernyms)
    report(edges=len(hyponyms), largest_hub=int(np.bincount(hypernyms).max()))
    ingest = taxolake(folder / "lake", "ingest", "isa", folder / "pairs", "--name", "g", "--format", "pairs")
    report(tool="ingest isa", seconds=ingest.seconds, peak_gb=ingest.peak_gb)
    build = taxolake(folder / "lake", "graph", "build", "g")
    report(tool="graph build", seconds=build.seconds, peak_gb=build.peak_gb, **build.result)
    sizes = np.bincount(connected_components(matrix, directed=False)[1])
    assert ((sizes > 1).sum(), sizes.max()) == (build.result["components"], build.result["largest_component"])
    return build


def main(size, parts, folder):
    random, warehouse, (hyponyms, hypernyms) = np.random.default_rng(1), folder / "lake", hub_graph(size)
    places = random.permutation(size).astype(np.int32)  # real ids are in no order of degree
    matrix = edge_matrix(places[hyponyms], places[hypernyms], size)
    if "components" in parts or not warehouse.exists():
        build = build_from(folder, hyponyms, hypernyms, matrix)
    if "components" in parts:
        links = pa.table({"src": places[hyponyms].astype(np.int64), "dst": places[hypernyms].astype(np.int64)})
        pq.write_table(links, folder / "links.parquet")
        peer = measure(sys.executable, "-m", __spec__.name, "--peer", folder / "links.parquet", folder / "labels")
        report(
            tool="GraphFrames alone",
            seconds=peer.seconds,
            peak_gb=peer.peak_gb,
            ratio=round(peer.seconds / build.seconds, 1),
        )
        forced = taxolake(warehouse, "graph", "build", "g", "--set", "graph.partitions=2")
        assert forced.result == build.result
        report(tool="graph build, 2 tasks", seconds=forced.seconds, ratio=round(peer.seconds / forced.seconds, 1))
    if "common" in parts:
        common = random.choice(size // 100, min(COMMON_TERMS, size // 100), replace=False)
        (folder / "terms.txt").write_text("".join(f"t{rank}\n" for rank in common))
        run = taxolake(warehouse, "graph", "features", "g", "--terms", folder / "terms.txt")
        compare_features(warehouse, run, matrix, places, common[:150])
    if "features" in parts:
        run = taxolake(warehouse, "graph", "features", "g")
        compare_features(warehouse, run, matrix, places, random.choice(np.unique(hyponyms), 10_000))
    if "query" in parts:
        run = taxolake(warehouse, "graph", "query", "g", f"t{size // 10}")
        report(tool="graph query", seconds=run.seconds, peak_gb=run.peak_gb, siblings=run.result["sibling_count"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("terms", nargs="?", type=float, default=3.3e6)
    parser.add_argument("parts", nargs="*", default=["components", "features"])
    parser.add_argument("--keep", type=Path, help="work in this folder, and reuse its graph in later runs")
    parser.add_argument("--peer", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.peer:
        graphframes_peer(*options.peer)
    else:
        with tempfile.TemporaryDirectory() as scratch:
            main(int(options.terms), options.parts, options.keep or Path(scratch))
