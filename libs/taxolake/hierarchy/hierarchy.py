"""A tree or DAG of categories. `from_parents` numbers the nodes level by level."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.marks import from_lists

SEPARATOR = ">"
MAX_DEPTH = 32
MAX_CATEGORIES = 500_000


@dataclass(frozen=True, eq=False)
class Hierarchy:
    keys: list[str]
    """What labels call each node: its whole path, or its id in a taxonomy."""
    names: list[str]
    parents: list[list[int]]
    """Empty at the top. In a DAG the first is a deepest one, and the node's `path` runs through it."""

    @classmethod
    def from_parents(cls, parents: Mapping[str, Iterable[str]], names: Mapping[str, str]) -> "Hierarchy":
        above = {key: set(keys) for key, keys in parents.items()}
        level: dict[str, int] = {}
        try:
            for key in graphlib.TopologicalSorter(above).static_order():
                level[key] = 1 + max((level[parent] for parent in above.setdefault(key, set())), default=0)
                if level[key] > MAX_DEPTH:
                    raise TaxolakeError(f"The category {key[:200]!r} is deeper than the limit of {MAX_DEPTH} levels.")
        except graphlib.CycleError as error:
            raise TaxolakeError(f"The taxonomy has a cycle: {' > '.join(error.args[1])}.") from None
        if len(level) > MAX_CATEGORIES:
            raise TaxolakeError(f"There are over {MAX_CATEGORIES:,} categories, the limit. Is the label column right?")
        keys = sorted(level, key=lambda key: (level[key], key))
        index = {key: node for node, key in enumerate(keys)}
        numbered = [sorted((index[parent] for parent in above[key]), reverse=True) for key in keys]
        return cls(keys, [names.get(key, key) for key in keys], numbered)

    @classmethod
    def from_paths(cls, paths: Iterable[str]) -> "Hierarchy":
        return cls([], [], []).including(paths)

    def including(self, labels: Iterable[str]) -> "Hierarchy":
        """With the labels that it lacks added, read as paths. Nodes are renumbered."""
        parents = {key: [self.keys[node] for node in above] for key, above in zip(self.keys, self.parents, strict=True)}
        names = dict(zip(self.keys, self.names, strict=True))
        for key in labels:
            while key and key not in parents:
                parent, _, names[key] = key.rpartition(SEPARATOR)
                parents[key] = [parent] if parent else []
                key = parent
        return Hierarchy.from_parents(parents, names)

    def tree(self) -> "Hierarchy":
        """The same nodes, each under its first parent alone."""
        return Hierarchy(self.keys, self.names, [above[:1] for above in self.parents])

    def to_json(self) -> dict[str, Any]:
        """`Hierarchy(**value)` reads it back."""
        return {"keys": self.keys, "names": self.names, "parents": self.parents}

    def __len__(self) -> int:
        return len(self.keys)

    def __reduce__(self) -> tuple[Any, ...]:
        return Hierarchy, (self.keys, self.names, self.parents)  # without the cached properties

    @property
    def root(self) -> int:
        """The number of the unnamed node above the top level."""
        return len(self.keys)

    @cached_property
    def index(self) -> dict[str, int]:
        return {key: node for node, key in enumerate(self.keys)}

    @cached_property
    def key_array(self) -> pa.Array:
        return pa.array(self.keys, pa.string())

    @cached_property
    def children(self) -> list[list[int]]:
        """For every node and, last, for `root`."""
        children: list[list[int]] = [[] for _ in range(len(self) + 1)]
        for node, above in enumerate(self.parents):
            for parent in above or [self.root]:
                children[parent].append(node)
        return children

    @cached_property
    def paths(self) -> list[list[int]]:
        """A longest path from the top to each node, the node included."""

        @cache
        def path(node: int) -> list[int]:
            return [*path(above[0]), node] if (above := self.parents[node]) else [node]

        return list(map(path, range(len(self))))

    @cached_property
    def levels(self) -> np.ndarray:
        """From 1 at the top."""
        return np.array([len(path) for path in self.paths], np.int32)

    @cached_property
    def path_matrix(self) -> np.ndarray:
        """`paths` as nodes by levels, padded with -1."""
        matrix = np.full((len(self), self.levels.max()), -1, np.int32)
        for node, path in enumerate(self.paths):
            matrix[node, : len(path)] = path
        return matrix

    @cached_property
    def is_leaf(self) -> np.ndarray:
        return np.array([not children for children in self.children[:-1]])

    @cached_property
    def ancestors(self) -> sparse.csr_array:
        """Nodes by nodes: each row marks the node itself and everything above it, through every parent."""

        @cache
        def above(node: int) -> set[int]:
            return {node}.union(*map(above, self.parents[node]))

        return indicator([sorted(above(node)) for node in range(len(self))], len(self))

    def encode(self, labels: pa.Array | pa.ChunkedArray) -> sparse.csr_array:
        """Rows by nodes, from a list of keys for each row. Every key must be a node."""
        nodes = pc.index_in(pc.list_flatten(labels), self.key_array)
        if nodes.null_count:
            raise KeyError(pc.list_flatten(labels).filter(pc.is_null(nodes))[0].as_py())
        return from_lists(labels, len(self), nodes)

    def close(self, labels: sparse.csr_array) -> sparse.csr_array:
        """Rows by nodes, with all the ancestors of each marked node marked too."""
        closed = labels @ self.ancestors
        closed.sort_indices()
        return closed


def indicator(rows: Sequence[Sequence[int]], width: int) -> sparse.csr_array:
    offsets = np.cumsum([0, *map(len, rows)], dtype=np.int32)
    columns = np.fromiter((column for row in rows for column in row), np.int32, offsets[-1])
    return sparse.csr_array((np.ones(len(columns), bool), columns, offsets), shape=(len(rows), width))
