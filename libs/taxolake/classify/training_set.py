"""The labelled rows that a method trains on, and which of them are held out."""

import itertools
import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.warehouse import Warehouse

DRAWS = 2**32
FOLDS = 5
MAX_REPEATS = 100
"""Of one text in a sample: all its rows share a draw, and would outweigh the rest and fill the driver."""


@dataclass(frozen=True)
class TrainingSet:
    lake: Warehouse
    dataset: str
    """The data set that the rows come from, and whose feature tables a method may read."""
    rows: DataFrame
    """`id`; `text`, never blank; `labels`, keys of the hierarchy, never empty; `key`, a 64-bit hash of the row and the
    seed, to sort and shard by so that partitioning doesn't matter; `fold`, or -1 for a row that every fit sees."""
    hierarchy: Hierarchy
    """A tree where the data is single-label."""
    multi_label: bool
    own_rows: np.ndarray
    """For each node, the rows labelled with exactly that node, held-out ones included."""
    rows_under: np.ndarray
    """For each node and, last, the root: the rows labelled with it or with anything below it. On multi-label data
    this is an upper bound."""
    bytes_under: np.ndarray
    """The size of those rows' text."""
    folds: int = 0


TEXT_HASH = "xxhash64(lower(text))"
_DRAW = f"pmod({TEXT_HASH}, {DRAWS})"
"""Low draws are held out. A draw depends on the text alone, so every version of a model holds out the same rows."""


def has_text() -> Column:
    return F.col("text").rlike(r"(?U)[^\s\x1c-\x1f]")  # as Python's str.strip sees it


def labelled(items: DataFrame) -> DataFrame:
    return items.where(has_text() & (F.size("labels") > 0))


def split_rows(
    lake: Warehouse,
    dataset: str,
    items: DataFrame,
    declared: Hierarchy,
    *,
    cross_validate: bool,
    every_fold: bool = False,
) -> tuple[TrainingSet, DataFrame]:
    """The rows to train on, and a bounded sample to calibrate on, with its `fold`.

    Neither a category's last row nor a row with `corrected` set is ever held out.
    With `every_fold`, each row is in a fold, however many there are.
    """
    items = items if "corrected" in items.columns else items.withColumn("corrected", F.lit(False))
    settings, rows = lake.settings.held_out, labelled(items)
    counted = _count_labels(lake, rows)
    if not counted["label"]:
        raise TaxolakeError(f"{dataset} has no row with both a text and a label. Name the labels with --label-column.")
    multi_label = max(counted["most_labels"]) > 1
    hierarchy = declared.including(counted["label"])
    hierarchy = hierarchy if multi_label else hierarchy.tree()
    nodes = [hierarchy.index[label] for label in counted["label"]]
    total = sum(counted["first_rows"])

    def by_node(name: str) -> np.ndarray:
        return np.bincount(nodes, counted[name], len(hierarchy)).astype(np.int64)

    def under(name: str) -> np.ndarray:
        whole = sum(counted[f"first_{name}"])
        return np.r_[np.minimum(by_node(name) @ hierarchy.ancestors, whole), whole]

    draw, sampled = F.expr(_DRAW), min(1, settings.max_rows / total)
    if every_fold or (cross_validate and total < settings.min_rows):
        folds = FOLDS if every_fold else math.ceil(FOLDS * sampled)
        fold = F.expr(f"int({_DRAW} * {FOLDS} div {DRAWS})")
        training = rows.withColumn("fold", F.when(fold < folds, fold).otherwise(-1))
        checked = training.where(draw < int(DRAWS * sampled))
    else:
        folds, below = 0, int(DRAWS * min(settings.share, sampled))
        spared = {last for last in itertools.chain(counted["last_draw"], *counted["corrected_draws"]) if last < below}
        is_held = (draw < below) & ~F.expr(f"{_DRAW} in ({', '.join(map(str, [-1, *spared]))})")
        training, checked = (rows.where(part).withColumn("fold", F.lit(-1)) for part in (~is_held, is_held))
    key = F.xxhash64("id", "text", F.lit(lake.settings.seed))
    if sampled < 1:
        repeat = F.row_number().over(Window.partitionBy(F.expr(TEXT_HASH)).orderBy(key))
        checked = checked.withColumn("repeat", repeat).where(F.col("repeat") <= MAX_REPEATS)
    training = training.select("id", "text", "labels", key.alias("key"), "fold")
    data = TrainingSet(
        lake, dataset, training, hierarchy, multi_label, by_node("rows"), under("rows"), under("bytes"), folds
    )
    return data, checked.select("id", "text", "labels", "fold")


def _count_labels(lake: Warehouse, rows: DataFrame) -> dict[str, list[Any]]:
    """One row for each label. Counting only rows' first labels gives the totals."""
    pairs = rows.selectExpr(
        "posexplode(labels) as (place, label)",
        "corrected",
        "octet_length(text) as size",
        "size(labels) as count",
        f"{_DRAW} as draw",
    )
    counts = pairs.groupBy("label").agg(
        F.expr("count(*) as rows"),
        F.expr("sum(size) as bytes"),
        F.expr("count_if(place = 0) as first_rows"),
        F.expr("sum(if(place = 0, size, 0)) as first_bytes"),
        F.expr("max(count) as most_labels"),
        F.expr("max(draw) as last_draw"),
        F.expr("collect_set(if(corrected, draw, null)) as corrected_draws"),
    )
    return lake.collect(counts).to_pydict()
