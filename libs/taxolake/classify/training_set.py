"""The labelled rows that a method trains on, and which of them are held out."""

from dataclasses import dataclass

import numpy as np
from pyspark.sql import DataFrame

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.warehouse import Warehouse


@dataclass(frozen=True)
class TrainingSet:
    lake: Warehouse
    dataset: str
    """The data set that the rows come from, and whose feature tables a method may read."""
    rows: DataFrame
    """`id`; `text`, never blank; `labels`, keys of the hierarchy, never empty; `key`, a 64-bit hash of the id and the
    seed, to sort and shard by so that partitioning doesn't matter; `fold`, or -1 for a row that every fit sees."""
    hierarchy: Hierarchy
    multi_label: bool
    own_rows: np.ndarray
    """For each node, the rows labelled with exactly that node."""
    rows_under: np.ndarray
    """For each node and, last, the root: the rows labelled with it or with anything below it."""
    bytes_under: np.ndarray
    """The size of those rows' text."""
    folds: int = 0
