"""Which rows, and which products, a model version has trained on."""

from collections.abc import Sequence
from functools import reduce

from pyspark.sql import DataFrame
from pyspark.sql import functions as F

from taxolake.classify.families import find_families
from taxolake.lake.folder import Folder
from taxolake.lake.model_store import Version
from taxolake.lake.tables.catalog import TRAINING_TEXTS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Dataset

TEXT_HASH = "xxhash64(lower(text))"


def store_training_texts(lake: Warehouse, artifact: str, rows: DataFrame) -> None:
    lake.slice(TRAINING_TEXTS, artifact=artifact).replace(rows.selectExpr(f"{TEXT_HASH} as text_hash"))


def trained_on(lake: Warehouse, versions: Sequence[Version], rows: DataFrame) -> DataFrame:
    """The rows whose text any of the versions trained on."""
    stored = (lake.slice(TRAINING_TEXTS, artifact=version["artifact"]).read() for version in versions)
    return rows.join(reduce(DataFrame.unionByName, stored), F.expr(f"{TEXT_HASH} = text_hash"), "left_semi")


def new_products(dataset: Dataset, rows: DataFrame, versions: Sequence[Version], scratch: Folder) -> DataFrame:
    """Of a data set's labelled rows, those with no variant that a version trained on. Valid while `scratch` lasts.

    A version keeps only hashes, so the texts of those variants come from the data set that it trained on.
    """
    lake, columns = dataset.lake, ["text", "labels", "family"]
    names = sorted({version["trained_on"] for version in versions} - {dataset.name})
    others = [other for name in names if (other := Dataset.stored(lake, name)).files]
    together = rows.select(*columns, F.lit(True).alias("wanted"))
    for other in others:
        further = other.rows.select(*columns, F.lit(False).alias("wanted"))
        together = together.unionByName(further.join(together.select("text"), "text", "left_anti"))
    if len({one.remembered_columns.get("group_column") is None for one in (dataset, *others)}) > 1:
        together = together.drop("family")  # named families would match none of those that are found from words
    grouped = find_families(lake, together, scratch).rows
    seen = trained_on(lake, versions, grouped).select("family")
    return lake.stored(grouped.where("wanted").join(seen, "family", "left_anti").select("text", "labels"), scratch)
