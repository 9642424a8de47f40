"""A built graph as arrays on the driver, ready to ship. Terms stay in Spark: the arrays know them by a 64-bit key."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numba import njit, uint64
from pyspark.sql import Column
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.graph.adjacency import Adjacency, build_adjacency
from taxolake.graph.built import BuiltGraph
from taxolake.lake.tables.graph import EDGES, TERMS

MAX_EDGES = 2**31 - 1
MAX_SALTS = 8


def key_of(text: str | Column, salt: int = 0) -> Column:
    return F.xxhash64(F.lit(salt), text)


class KeyIndex(NamedTuple):
    """Finds hashes in constant time: they are sorted, and `starts` says where each value of their top bits begins."""

    keys: np.ndarray
    numbers: np.ndarray
    starts: np.ndarray
    shift: int

    def find(self, keys: np.ndarray) -> np.ndarray:
        """Each key's number, or -1."""
        return _find(self, np.require(keys, np.int64, ["C", "W"]))


def index_keys(keys: np.ndarray) -> KeyIndex:
    """A key's number is its position in `keys`."""
    order, bits = np.argsort(keys), max(1, len(keys).bit_length() - 2)
    counts = np.bincount((keys >> (64 - bits)) + 2 ** (bits - 1), minlength=2**bits)
    return KeyIndex(keys[order], order.astype(np.int32), np.append(0, counts.cumsum()).astype(np.int32), 64 - bits)


@njit(cache=True)
def _find(index: KeyIndex, keys: np.ndarray) -> np.ndarray:
    # Separate loops with no branch between the reads, so that their cache misses overlap.
    buckets = (keys >> index.shift) + (len(index.starts) - 1) // 2
    starts, stops, found = index.starts[buckets], index.starts[buckets + 1], np.full(len(keys), -1, np.int32)
    for place, key in enumerate(keys):
        for position in range(starts[place], stops[place]):
            found[place] = position if index.keys[uint64(position)] == key else found[place]
    for place in range(len(found)):
        if found[place] >= 0:
            found[place] = index.numbers[found[place]]
    return found


@dataclass(frozen=True)
class GraphIndex:
    adjacency: Adjacency
    nodes: KeyIndex
    """From a term's key to its node."""
    keys: np.ndarray
    """From a node to its term's key."""
    salt: int

    def key(self, column: str = "term") -> Column:
        return key_of(column, self.salt)


def index_graph(graph: BuiltGraph) -> GraphIndex:
    """The same graph gives the same node numbers, however its tables are laid out."""
    lake, size = graph.lake, graph.statistics["edges"]
    if size > MAX_EDGES:
        raise TaxolakeError(f"The graph has {size:,} edges, and features take at most {MAX_EDGES:,}.")
    lake.expect_python_tasks()
    keys, salt = _distinct_keys(graph)
    by_key, ends, filled = index_keys(keys), np.empty((2, size), np.int32), 0
    for batch in lake.stream(
        graph.read(EDGES).select(*(key_of(end, salt).alias(end) for end in ("hyponym", "hypernym")))
    ):
        ends[:, filled : filled + len(batch)] = [by_key.find(column.to_numpy()) for column in batch.columns]
        filled += len(batch)
    if filled != size or ends.min() < 0:
        raise _inconsistent(graph)
    adjacency, numbers = build_adjacency(ends[0], ends[1], len(keys))
    node_keys = np.empty_like(keys)
    node_keys[numbers] = keys
    return GraphIndex(adjacency, by_key._replace(numbers=numbers), node_keys, salt)


def _distinct_keys(graph: BuiltGraph) -> tuple[np.ndarray, int]:
    """The terms' keys, sorted, under the first salt at which no two collide."""
    for salt in range(MAX_SALTS):
        keys = np.sort(
            graph.lake.collect(graph.read(TERMS).select(key_of("term", salt).alias("key")))["key"].to_numpy()
        )
        if (keys[1:] != keys[:-1]).all():
            return keys, salt
    raise _inconsistent(graph)


def _inconsistent(graph: BuiltGraph) -> TaxolakeError:
    return TaxolakeError(
        f"The terms and edges of {graph.name!r} were changed by hand. Run `taxolake graph build` again."
    )
