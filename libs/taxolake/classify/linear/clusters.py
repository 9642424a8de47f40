"""Unnamed clusters between a very wide parent and its children, as in Parabel (Prabhu et al., 2018).

A parent's cost grows with its rows times its children. With clusters it grows with the root of their number.
"""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
from scipy import sparse
from threadpoolctl import threadpool_limits

from taxolake.classify.branches import Branches
from taxolake.classify.training_set import TrainingSet
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.shipping import ship
from taxolake.lake.task_results import gather
from taxolake.text.batches import text_batches
from taxolake.text.directions import unit
from taxolake.text.ngrams import Ngrams

MIN_CHILDREN, MIN_ROWS = 512, 50_000
SKETCH_WIDTH, SKETCH_CELLS = 2048, 2**25
ROUNDS = 10


def with_clusters(data: TrainingSet, branches: Branches, ngrams: Ngrams) -> TrainingSet:
    """The clusters are further nodes after the last, so those that a search ends at keep their numbers."""
    hierarchy, size = data.hierarchy, len(data.hierarchy)
    wide = np.flatnonzero((np.diff(branches.offsets) >= MIN_CHILDREN) & (data.rows_under >= MIN_ROWS))
    if data.multi_label or not len(wide):
        return data
    families = [choices[choices < size] for choices in map(branches.at, wide.tolist())]
    with data.lake.step("Clustering the children of wide categories"):
        centroids = np.split(_centroids(data, np.concatenate(families), ngrams), np.cumsum([*map(len, families)]))
        with threadpool_limits(1):  # the same sums, and so the same model, on any number of cores
            clusters = [
                family[members]
                for family, points in zip(families, centroids, strict=False)
                for members in balanced_clusters(points, math.isqrt(2 * len(family)))
            ]
    parents = [*hierarchy.parents, *(hierarchy.parents[members[0]] for members in clusters)]
    for cluster, members in enumerate(clusters, size):
        for node in members:
            parents[node] = [cluster]

    def under(totals: np.ndarray) -> np.ndarray:
        return np.r_[totals[:-1], [totals[members].sum() for members in clusters], totals[-1]]

    unnamed = [""] * len(clusters)
    return replace(
        data,
        hierarchy=Hierarchy(hierarchy.keys + unnamed, hierarchy.names + unnamed, parents),
        own_rows=np.pad(data.own_rows, (0, len(clusters))),
        rows_under=under(data.rows_under),
        bytes_under=under(data.bytes_under),
    )


def balanced_clusters(points: np.ndarray, most: int) -> list[np.ndarray]:
    """Halve points of unit length by spherical 2-means, until no cluster has more than `most`."""
    if len(points) <= most:
        return [np.arange(len(points))]
    far = points[np.argmin(points @ points.mean(axis=0))]
    direction = far - points[np.argmin(points @ far)]
    for _ in range(ROUNDS):
        halves = np.array_split(np.argsort(points @ direction, kind="stable"), 2)
        low, high = unit(np.array([points[half].sum(axis=0) for half in halves]))
        direction = high - low
    return [half[members] for half in halves for members in balanced_clusters(points[half], most)]


def _centroids(data: TrainingSet, nodes: np.ndarray, ngrams: Ngrams) -> np.ndarray:
    """The direction of each node's rows, with the features folded into few columns. Integers add up in any order."""
    hierarchy, shipped = data.hierarchy, ship(data.lake.spark, ngrams)
    width = min(SKETCH_WIDTH, SKETCH_CELLS // len(nodes))

    def add_up(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[int, sparse.coo_array]]:
        sums = np.zeros((len(nodes), width), np.int64)
        for part, texts in text_batches(batches):
            x = shipped.load().vectorise(texts)
            turns, columns = np.divmod(x.features, width)
            signs = 1 - 2 * (np.bitwise_count(turns * (2 * columns + 1)).astype(np.int64) % 2)
            folded = (signs * np.rint(1000 * x.values).astype(np.int64), columns, x.offsets)
            members = hierarchy.close(hierarchy.encode(part["labels"]))[:, nodes]
            added = (members.T @ sparse.csr_array(folded, shape=(len(texts), width))).tocoo()
            sums[added.coords] += added.data
        yield 0, sparse.coo_array(sums)

    total = np.zeros((len(nodes), width), np.int64)
    for part in gather(data.lake, data.rows.select("text", "labels"), add_up):
        total[part.coords] += part.data
    return unit(total.astype(np.float32))
