"""The decisions on the way down a hierarchy: at each parent, which child, or whether to stop there."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from taxolake.hierarchy.hierarchy import Hierarchy


@dataclass(frozen=True)
class Branches:
    """The choices of parent p are `choices[offsets[p] : offsets[p + 1]]`; the root is the last parent.

    A choice is a child's number, or `nodes + p` to stop at p. Children without training rows are left out.
    """

    offsets: np.ndarray
    choices: np.ndarray
    multi_label: bool

    @classmethod
    def of(cls, hierarchy: Hierarchy, own_rows: np.ndarray, multi_label: bool) -> "Branches":
        """`hierarchy` must be a tree for single-label data: see `Hierarchy.tree`."""
        reached = own_rows @ hierarchy.ancestors > 0
        choices = [[child for child in children if reached[child]] for children in hierarchy.children]
        if not multi_label:
            for node in np.flatnonzero(own_rows).tolist():
                if choices[node]:
                    choices[node].append(len(hierarchy) + node)
        offsets = np.cumsum([0, *map(len, choices)])
        return cls(offsets, np.array([choice for group in choices for choice in group], np.int64), multi_label)

    @property
    def nodes(self) -> int:
        return len(self.offsets) - 2

    @property
    def deciding(self) -> np.ndarray:
        """The parents that need a model, in order. On single-label data a lone choice needs none."""
        return np.flatnonzero(np.diff(self.offsets) > (0 if self.multi_label else 1))

    @property
    def widths(self) -> list[int]:
        """How many choices each deciding parent has."""
        return np.diff(self.offsets)[self.deciding].tolist()

    def at(self, parent: int) -> np.ndarray:
        return self.choices[self.offsets[parent] : self.offsets[parent + 1]]


def choice_marks(hierarchy: Hierarchy, labels: sparse.csr_array) -> sparse.csr_array:
    """Rows by choices: the nodes that a row is at or under, then the nodes that it stops at."""
    return sparse.hstack([hierarchy.close(labels), labels], format="csr")
