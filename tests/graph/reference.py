"""Random graphs, and the plain definitions on igraph that the graph code is checked against."""

import igraph
import numpy as np

from taxolake import build_graph, ingest_isa


def random_edges(seed, size=None, count=None):
    """Distinct (hyponym, hypernym) pairs over 0..n-1, from sparse to dense, with hubs at either end and 2-cycles."""
    random = np.random.default_rng(seed)
    size = size or int(random.integers(2, 200))
    count = count or int(size * random.choice([0.5, 1, 1.5, 3, 8]))
    ends = (size * random.random((count, 2)) ** random.choice([1, 2, 5], 2)).astype(int)
    ends = np.vstack([ends, ends[: count // 10, ::-1], [[0, 1]]])
    ends = np.unique(ends[ends[:, 0] != ends[:, 1]], axis=0)
    return np.unique(ends, return_inverse=True)[1].reshape(-1, 2)


def as_igraph(edges):
    """Edges point from hyponym to hypernym."""
    return igraph.Graph(edges=edges.tolist(), directed=True)


def plain_features(graph, node):
    counts = []
    for towards, back in ((graph.successors, graph.predecessors), (graph.predecessors, graph.successors)):
        members = {member for anchor in towards(node) for member in [anchor, *back(anchor)]} - {node}
        subgraph = graph.induced_subgraph(sorted(members))
        counts += [len(subgraph.connected_components("weak")), subgraph.vcount(), subgraph.ecount()]
    return counts


def built(lake, folder, pairs, name="g"):
    """Ingest and build (hyponym, hypernym[, count]) rows."""
    (folder / f"{name}.tsv").write_text("".join("\t".join(map(str, pair)) + "\n" for pair in pairs), encoding="utf-8")
    ingest_isa(lake, folder / f"{name}.tsv", name=name, format="pairs")
    return build_graph(lake, name)


def rows_of(lake, table, name="g"):
    return sorted(
        (tuple(row.values()) for row in lake.slice(table, graph=name).scan().to_table().to_pylist()), key=repr
    )
