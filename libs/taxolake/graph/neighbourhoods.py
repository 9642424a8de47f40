"""The six neighbourhood features of Faralli et al. (2019), exactly, and how to share that work among tasks."""

import numpy as np
from numba import njit

from taxolake.graph.adjacency import Adjacency, Lists, listed
from taxolake.graph.subgraph_components import NOTHING, count_components
from taxolake.graph.subgraph_sizes import clear_members, count_members, empty_membership, mark_members

FEATURES = tuple(f"{side}_{count}" for side in ("sibling", "coparent") for count in ("components", "nodes", "edges"))
BATCH = 512
PASSES_PER_SHARD = 4  # over the whole graph
MIN_SHARD_STEPS = 10**8
MAX_SHARDS = 2000
SEARCH_STEPS_PER_ELEMENT = 2  # of a subgraph's nodes and edges; past that, listing its members is the cheaper way


def neighbourhood_features(graph: Adjacency, nodes: np.ndarray, *, memory_bytes: int = 2**31) -> np.ndarray:
    """One row of FEATURES for each node. Less memory means fewer terms a pass, down to 64, and the same result."""
    words = next((words for words in (8, 4, 2) if graph.core * (8 * words + 4) <= memory_bytes), 1)
    marks, owners = empty_membership(graph.core, words), np.full(graph.core, NOTHING, np.int32)
    nodes, features = nodes.astype(np.int64), np.zeros((len(nodes), 2, 3), np.int64)
    for side, (first, second) in enumerate([(graph.up, graph.down), (graph.down, graph.up)]):
        order = sharing_order(first, nodes)
        for start in range(0, len(order), 64 * words):
            rows = order[start : start + 64 * words]
            terms = nodes[rows]
            if not first.lengths(terms).any():
                continue
            pendants, lone_anchors = mark_members(terms, first, second, marks)
            members, edges = (counts[: len(rows)] for counts in count_members(graph.heavier, marks))
            budgets = SEARCH_STEPS_PER_ELEMENT * (members + edges)
            components = count_components(terms, first, second, graph.heavier, marks, budgets, owners)
            clear_members(marks)
            features[rows, side] = np.column_stack([components, members + pendants + lone_anchors, edges + pendants])
    return features.reshape(-1, len(FEATURES))


def sharing_order(first: Lists, nodes: np.ndarray) -> np.ndarray:
    """An order in which consecutive nodes have about as many anchors, and share their heaviest ones."""
    lengths, starts = first.lengths(nodes), first.offsets[nodes].astype(np.int64)
    heaviest, second, third = (
        np.where(lengths > place, first.values[np.minimum(starts + place, len(first.values) - 1)], 2**31)
        for place in range(3)
    )
    return np.lexsort([second, heaviest, np.log2(third + 16.0).astype(np.int8), np.log2(lengths + 1).astype(np.int8)])


def plan_shards(graph: Adjacency, nodes: np.ndarray, count: int | None = None) -> list[np.ndarray]:
    """Split nodes into shards of about equal cost: whole batches, dealt out in turn from the cheapest to the dearest.

    The plan depends on the graph and the nodes alone, so a run can resume on another number of cores.
    """
    ordered, starts = nodes[sharing_order(graph.up, nodes)], np.arange(0, len(nodes), BATCH)
    if count is None:
        whole_pass = len(graph.up.values)
        steps = np.minimum(np.add.reduceat(_members_bound(graph.up, graph.down, ordered), starts), whole_pass).sum()
        count = min(1 + steps // max(PASSES_PER_SHARD * whole_pass, MIN_SHARD_STEPS), MAX_SHARDS)
    batches = np.split(ordered, starts[1:])
    return [np.concatenate(batches[shard::count]) for shard in range(min(count, len(batches)))]


@njit(cache=True)
def _members_bound(up: Lists, down: Lists, nodes: np.ndarray) -> np.ndarray:
    bounds = np.zeros(len(nodes), np.int64)
    for index, node in enumerate(nodes):
        for first, second in ((up, down), (down, up)):
            for anchor in listed(first, node):
                bounds[index] += second.offsets[anchor + 1] - second.offsets[anchor]
    return bounds
