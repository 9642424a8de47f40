"""The labelled rows that a method trains on, and which of them are held out."""

import itertools
import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.warehouse import Warehouse

DRAWS = 2**31
FOLDS = 5
MAX_FAMILY_ROWS = 20
"""Of one family in a sample: all its rows share a draw, and would outweigh the rest and fill the driver."""
USUAL_FAMILY_ROWS = 2
"""The settings count rows. A catalog with larger families counts as this many rows for each."""


@dataclass(frozen=True)
class TrainingSet:
    lake: Warehouse
    dataset: str
    """The data set that the rows come from, and whose feature tables a method may read."""
    rows: DataFrame
    """`id`; `text`, never blank; `labels`, keys of the hierarchy, never empty; `key`, a 64-bit hash of the row and the
    seed, to sort and shard by so that partitioning doesn't matter; `fold`, whose fit sees nothing of the row's family,
    and `variant_fold`, whose fit sees the family without this text. Either is -1 where there is no such fit."""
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


@dataclass(frozen=True)
class Split:
    training: TrainingSet
    held_out: DataFrame
    """A bounded sample, with `id`, `text`, `labels` and `fold`. It has whole families, which stand for new products,
    and, marked by `is_variant`, texts whose family was trained on. `unit` is the hash of that family or text."""
    rows_with_several_labels: int


def seen_by_fit(rows: Any, fold: int) -> np.ndarray:
    """Which of some training rows, as a table of columns, the fit of a fold trains on."""
    return (np.asarray(rows["fold"]) != fold) & (np.asarray(rows["variant_fold"]) != fold)


def split_rows(
    lake: Warehouse,
    dataset: str,
    rows: DataFrame,
    declared: Hierarchy,
    *,
    cross_validate: bool,
    every_fold: bool = False,
) -> Split:
    """Split the rows of `Families`. With `every_fold`, each row is in a fold, however many there are.

    A draw depends on the words alone, so the versions of a model hold out nearly the same rows.
    """
    rows = rows if "corrected" in rows.columns else rows.withColumn("corrected", F.lit(False))
    key = F.xxhash64("id", "text", F.lit(lake.settings.seed))
    rows = rows.withColumns({"draw": _draw("family"), "text_draw": _draw("fingerprint"), "key": key})
    counted = _count_labels(lake, rows)
    if not counted["label"]:
        raise TaxolakeError(f"{dataset} has no row with both a text and a label. Name the labels with --label-column.")
    total, several = sum(counted["first_rows"]), sum(counted["several_labels"])
    multi_label = lake.settings.multi_label.applies(several / total)
    if several and not multi_label:
        rows = rows.withColumn("labels", F.slice("labels", 1, 1))
        counted = _count_labels(lake, rows)

    settings = lake.settings.held_out
    size = min(total, USUAL_FAMILY_ROWS * sum(counted["families"]))
    sampled, folds = min(1, settings.max_rows / size), 0
    if every_fold or (cross_validate and size < settings.min_rows):
        folds = FOLDS if every_fold else math.ceil(FOLDS * sampled)
        rows = rows.withColumn("is_variant", F.lit(False)) if every_fold else rows
        training, new_products, variants = _into_folds(rows, folds, sampled, min(1, settings.max_rows / total))
    else:
        training, new_products, variants = _hold_out(rows, min(settings.share, sampled), counted)

    hierarchy = declared.including(counted["label"])
    hierarchy = hierarchy if multi_label else hierarchy.tree()
    training = training.select("id", "text", "labels", "key", "fold", "variant_fold")
    data = TrainingSet(lake, dataset, training, hierarchy, multi_label, *_sizes(hierarchy, counted), folds)
    return Split(data, _sample(new_products, variants), several)


def _draw(column: str) -> Column:
    """Low draws are held out. A family's hash may equal a fingerprint, so each column has draws of its own."""
    return F.pmod(F.xxhash64(column, F.lit(column)), F.lit(DRAWS))


def _into_folds(
    rows: DataFrame, folds: int, family_share: float, variant_share: float
) -> tuple[DataFrame, DataFrame, DataFrame]:
    """The training rows, the new products and the variants of a cross-validation."""
    fold, text_fold = (F.expr(f"int({draw} * {FOLDS} div {DRAWS})") for draw in ("draw", "text_draw"))
    is_checked = F.col("is_variant") & (text_fold != fold) & (F.col("text_draw") < int(DRAWS * variant_share))
    training = rows.withColumns(
        {"fold": F.when(fold < folds, fold).otherwise(-1), "variant_fold": F.when(is_checked, text_fold).otherwise(-1)}
    )
    variants = training.where(is_checked).withColumn("fold", text_fold)
    return training, training.where(F.col("draw") < int(DRAWS * family_share)), variants


def _hold_out(rows: DataFrame, share: float, counted: dict[str, list[Any]]) -> tuple[DataFrame, DataFrame, DataFrame]:
    """The same for one fit. Neither a category's last row nor a corrected one is ever held out."""
    below = int(DRAWS * share)

    def is_drawn(column: str, spared: Iterable[int]) -> Column:
        listed = ", ".join(map(str, {-1, *(draw for draw in spared if draw < below)}))
        return F.expr(f"{column} < {below} and {column} not in ({listed})")

    is_new = is_drawn("draw", itertools.chain(counted["last_draw"], *counted["corrected_draws"]))
    is_variant = F.col("is_variant") & is_drawn("text_draw", counted["last_text_draw"]) & ~is_new & ~F.col("corrected")
    rows = rows.withColumns({"fold": F.lit(-1), "variant_fold": F.lit(-1)})
    return rows.where(~is_new & ~is_variant), rows.where(is_new), rows.where(is_variant)


def _sample(new_products: DataFrame, variants: DataFrame) -> DataFrame:
    rows = new_products.withColumns({"unit": F.col("family"), "is_variant": F.lit(False)})
    rows = rows.unionByName(variants.withColumn("unit", F.col("fingerprint")))
    place = F.row_number().over(Window.partitionBy("is_variant", "unit").orderBy("key"))
    kept = rows.withColumn("place", place).where(F.col("place") <= MAX_FAMILY_ROWS)
    return kept.select("id", "text", "labels", "fold", "unit", "is_variant")


def _sizes(hierarchy: Hierarchy, counted: dict[str, list[Any]]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`own_rows`, `rows_under` and `bytes_under`."""
    nodes = [hierarchy.index[label] for label in counted["label"]]

    def by_node(name: str) -> np.ndarray:
        return np.bincount(nodes, counted[name], len(hierarchy)).astype(np.int64)

    def under(name: str) -> np.ndarray:
        whole = sum(counted[f"first_{name}"])
        return np.r_[np.minimum(by_node(name) @ hierarchy.ancestors, whole), whole]

    return by_node("rows"), under("rows"), under("bytes")


def _count_labels(lake: Warehouse, rows: DataFrame) -> dict[str, list[Any]]:
    """One row for each label. Counting only rows' first labels gives the totals."""
    pairs = rows.selectExpr("*", "posexplode(labels) as (place, label)", "octet_length(text) as size")
    counts = pairs.groupBy("label").agg(
        F.expr("count(*) as rows"),
        F.expr("sum(size) as bytes"),
        F.expr("count_if(place = 0) as first_rows"),
        F.expr("sum(if(place = 0, size, 0)) as first_bytes"),
        F.expr("count_if(place = 1) as several_labels"),
        F.expr("approx_count_distinct(if(place = 0, family, null), 0.1) as families"),
        F.expr("max(draw) as last_draw"),
        F.expr("max_by(text_draw, shiftleft(draw, 31) + text_draw) as last_text_draw"),
        F.expr("collect_set(if(corrected, draw, null)) as corrected_draws"),
    )
    return lake.collect(counts).to_pydict()
