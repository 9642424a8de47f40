"""What `review` and `correct` share: the key of a review file's row, and the way back from it to the row."""

import hashlib
from collections.abc import Set

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import Column
from pyspark.sql import functions as F

from taxolake.lake.tables.catalog import ITEMS, REVIEW_QUEUE
from taxolake.lake.tables.reviews import REVIEWED_ROWS
from taxolake.lake.warehouse import Warehouse

CANDIDATES = 3
MAX_ROWS = 100_000
_COLUMNS = REVIEWED_ROWS.file_schema.names


def review_key(dataset: str) -> Column:
    """Spreadsheets turn the id 007 into 7 and cut long texts, so `correct` finds rows by this instead."""
    return F.concat(F.lit(_key_prefix(dataset)), F.lower(F.hex(F.xxhash64("id", "text"))))


def remember_rows(lake: Warehouse, dataset: str, listed: pa.Table) -> None:
    """Add the listed rows to `reviewed_rows`, with the data set's queues: release 0.2.0 kept its rows only there."""
    queued = lake.slice(REVIEW_QUEUE, dataset=dataset).scan().to_table(_COLUMNS)
    rows = {row["key"]: row for row in queued.to_pylist() + listed.select(_COLUMNS).to_pylist()}
    remembered = lake.slice(REVIEWED_ROWS, dataset=dataset)
    for key in remembered.scan().to_table(["key"], _has_key(rows.keys()))["key"].to_pylist():
        rows.pop(key, None)
    if rows:
        remembered.append(pa.Table.from_pylist(list(rows.values()), REVIEWED_ROWS.file_schema))


def look_up_rows(lake: Warehouse, keys: Set[str]) -> dict[str, dict[str, str]]:
    """The `dataset`, `id` and `text` of each key that is known. Files of release 0.2.0 need the last two tables."""
    found: dict[str, dict[str, str]] = {}
    for table in REVIEWED_ROWS, REVIEW_QUEUE, ITEMS:
        prefixes = {key.partition("-")[0] + "-" for key in keys - found.keys()}
        for dataset in lake.slice(table).values_of("dataset") if prefixes else []:
            if _key_prefix(dataset) in prefixes:
                source, missing = lake.slice(table, dataset=dataset), keys - found.keys()
                if table is ITEMS:
                    with lake.scratch() as scratch:
                        wanted = lake.frame(pa.table({"key": pa.array(missing, pa.string())}), scratch)
                        keyed = source.read().select(review_key(dataset).alias("key"), "id", "text")
                        rows = lake.collect(keyed.join(F.broadcast(wanted), "key", "left_semi"))
                else:
                    rows = source.scan().to_table(_COLUMNS, _has_key(missing))
                found |= {row.pop("key"): row | {"dataset": dataset} for row in rows.to_pylist()}
    return found


def _key_prefix(dataset: str) -> str:
    return f"k{hashlib.sha256(dataset.encode()).hexdigest()[:8]}-"


def _has_key(keys: Set[str]) -> pc.Expression:
    return pc.field("key").isin(pa.array(list(keys), pa.string()))
