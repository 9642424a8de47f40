"""Folds for cross-validation, by iterative stratification on Spark."""

import numpy as np
import pyarrow as pa
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.stratify import stratify
from taxolake.lake.folder import Folder
from taxolake.lake.warehouse import Warehouse

MAX_LABEL_SETS = 200_000
"""The driver sees the most frequent sets of labels. Rows with rarer ones get a fold at random."""


def with_folds(lake: Warehouse, rows: DataFrame, hierarchy: Hierarchy, folds: int, scratch: Folder) -> DataFrame:
    """The rows of `Families` with the column `test_fold`, valid while the scratch folder lasts. A family has one."""
    rows = rows.withColumn("draw", F.xxhash64("family", F.lit(lake.settings.seed)))
    families = rows.groupBy("draw").agg(F.min(F.array_sort("labels")).alias("set"))
    sets = lake.collect(families.groupBy("set").count().orderBy(F.desc("count"), "set").limit(MAX_LABEL_SETS))
    closed = hierarchy.close(hierarchy.encode(sets["set"]))
    ends = np.cumsum(stratify(closed, sets["count"].to_numpy(), folds, lake.settings.seed), axis=1)
    shares = lake.frame(pa.table({"set": sets["set"], "ends": list(ends)}), scratch / "shares")

    ranked = families.withColumn("rank", F.row_number().over(Window.partitionBy("set").orderBy("draw")))
    by_rank = F.size(F.filter("ends", lambda end: end < F.col("rank")))
    fold = F.when(F.col("ends").isNull(), F.pmod("draw", F.lit(folds))).otherwise(by_rank)
    chosen = ranked.join(shares, "set", "left").select("draw", fold.alias("test_fold"))
    return lake.stored(rows.join(chosen, "draw", "inner").drop("draw"), scratch)
