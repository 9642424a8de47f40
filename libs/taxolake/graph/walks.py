"""Ancestors, paths and cycles, a level at a time. No term is visited twice, so every walk ends."""

import itertools
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy.sparse import csgraph

from taxolake.graph.adjacency import edge_matrix
from taxolake.graph.built import BuiltGraph
from taxolake.graph.lookup import OTHER_END, Row, as_array, edges_where, without
from taxolake.lake.table import TEXT

UP, DOWN, EITHER = ("hyponym",), ("hypernym",), ("hyponym", "hypernym")
"""A direction is the ends that an edge may be entered by."""


class _Walk:
    """A breadth-first search. Each level holds its terms, and for each the term that it was reached `via`."""

    def __init__(self, graph: BuiltGraph, start: str, direction: Sequence[str]) -> None:
        self.graph, self.direction = graph, direction
        self.levels = [pa.table({"term": [start], "via": pa.nulls(1, TEXT)})]

    @property
    def frontier(self) -> pa.ChunkedArray:
        return self.levels[-1]["term"]

    @property
    def visited(self) -> pa.ChunkedArray:
        return pa.concat_tables(self.levels)["term"]

    def advance(self) -> bool:
        """Add a level, and say whether it has any term."""
        steps = [
            edges_where(self.graph, **{end: self.frontier})
            .select([OTHER_END[end], end])
            .rename_columns(["term", "via"])
            for end in self.direction
        ]
        new = without(pa.concat_tables(steps), "term", self.visited).group_by("term").aggregate([("via", "min")])
        self.levels.append(pa.table({"term": new["term"], "via": new["via_min"]}))
        return len(new) > 0

    def trace(self, term: str) -> list[str]:
        """From a term of the frontier back to the start."""
        terms = [term]
        for level in reversed(self.levels[1:]):
            terms.append(level["via"][pc.index(level["term"], terms[-1]).as_py()].as_py())
        return terms


def ancestors(graph: BuiltGraph, term: str, depth: int, limit: int) -> tuple[int, list[Row], list[list[str]]]:
    """How many there are, the nearest of them, and a cycle from each group of them that lead to each other."""
    walk = _Walk(graph, term, UP)
    while len(walk.levels) <= depth and walk.advance():
        pass
    rows = (
        {"term": row["term"], "depth": level, "via": row["via"]}
        for level, terms in enumerate(walk.levels[1:], 1)
        for row in terms.sort_by("term")[: min(limit, len(terms))].to_pylist()
    )
    nearest_first = pa.concat_tables(level.sort_by("term") for level in walk.levels)["term"]
    cycles = _cycles(edges_where(graph, hyponym=nearest_first, hypernym=nearest_first), as_array(nearest_first), limit)
    return len(nearest_first) - 1, list(itertools.islice(rows, min(limit, len(nearest_first)))), cycles


def _cycles(edges: pa.Table, terms: pa.Array, limit: int) -> list[list[str]]:
    """In each strong component, a shortest cycle through the one of its terms that comes first in `terms`."""
    ends = [pc.index_in(edges[end], terms).to_numpy() for end in EITHER]
    matrix = edge_matrix(ends[0], ends[1], len(terms))
    _, labels = csgraph.connected_components(matrix, connection="strong")
    _, firsts, sizes = np.unique(labels, return_index=True, return_counts=True)
    cycles = []
    for first in np.sort(firsts[sizes > 1])[:limit]:
        order, previous = csgraph.breadth_first_order(matrix, first)
        backwards = [first, order[np.isin(order, ends[0][ends[1] == first])][0]]
        while backwards[-1] != first:
            backwards.append(previous[backwards[-1]])
        cycles.append(terms.take(backwards[::-1]).to_pylist())
    return cycles


def shortest_path(graph: BuiltGraph, start: str, goal: str) -> tuple[list[Row], list[list[str]]]:
    """A chain of is-a edges either way if there is one, else a path that may turn. Both are in one component.

    Also returns the cycle, if chains run both ways.
    """
    if start == goal:
        return [{"term": start, "is": None}], ancestors(graph, start, 1, 1)[2]
    upward, downward = _meet(graph, start, goal, UP, DOWN), _meet(graph, start, goal, DOWN, UP)
    terms = min(filter(None, [upward, downward]), key=len, default=None) or _meet(graph, start, goal, EITHER, EITHER)
    pairs = {(row["hyponym"], row["hypernym"]) for row in edges_where(graph, hyponym=terms, hypernym=terms).to_pylist()}
    roles = {(True, False): "hypernym", (False, True): "hyponym", (True, True): "hypernym and hyponym"}
    steps = [
        {"term": term, "is": roles[(before, term) in pairs, (term, before) in pairs]}
        for before, term in itertools.pairwise(terms)
    ]
    return [{"term": start, "is": None}, *steps], [upward + downward[-2::-1]] if upward and downward else []


def _meet(graph: BuiltGraph, start: str, goal: str, outward: Sequence[str], backward: Sequence[str]) -> list[str]:
    """Walk from both ends, always on the side with fewer terms, so that hubs are seldom expanded. Empty if no path."""
    walks = _Walk(graph, start, outward), _Walk(graph, goal, backward)
    while min(walks, key=lambda walk: (len(walk.frontier), len(walk.levels))).advance():
        if middle := pc.min(walks[0].frontier.filter(pc.is_in(walks[0].frontier, as_array(walks[1].frontier)))).as_py():
            return walks[0].trace(middle)[::-1] + walks[1].trace(middle)[1:]
    return []
