"""The compressed path code of Labernia et al. (2018): one group of slots for each level, shared by all its parents."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class PathCode:
    """A step down from a parent is the slot `starts[parent] + n`, for its n-th choice. Parents count from 0 here."""

    sizes: np.ndarray
    """The number of choices of each parent."""
    groups: np.ndarray
    """The group of each parent."""
    widths: np.ndarray
    """Of each group: the most choices that one of its parents has."""

    @classmethod
    def of(cls, levels: np.ndarray, sizes: np.ndarray) -> "PathCode":
        """From the level and the number of choices of each parent in a tree."""
        distinct, groups = np.unique(levels, return_inverse=True)
        widths = np.zeros(len(distinct), np.int64)
        np.maximum.at(widths, groups, sizes)
        return cls(sizes, groups, widths)

    def __len__(self) -> int:
        return int(self.widths.sum())

    @property
    def starts(self) -> np.ndarray:
        return (np.cumsum(self.widths) - self.widths)[self.groups]

    @property
    def slots(self) -> np.ndarray:
        """The slot of every choice, parent after parent."""
        return np.arange(self.sizes.sum()) + np.repeat(self.starts - (np.cumsum(self.sizes) - self.sizes), self.sizes)
