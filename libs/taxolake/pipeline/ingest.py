"""`ingest catalog`: files into `items`, `categories`, `datasets` and `rejected_rows`."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, Window
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import MAX_CATEGORIES, Hierarchy
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.run_log import job
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import CATEGORIES, ITEMS
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.dataset_columns import DatasetColumns
from taxolake.sources.catalog import REJECTED_SCHEMA, Staged, input_file, stage_catalog
from taxolake.sources.catalog_columns import CatalogOptions
from taxolake.sources.taxonomy import read_taxonomy, require_labels
from taxolake.sources.text_file import Source, as_paths


@dataclass(frozen=True)
class Ingested:
    counts: dict[str, Any]
    files: list[DataFile]
    """The data set, as this job published it."""
    columns: DatasetColumns | None
    staged: Staged
    """Its rejected rows last as long as the scratch folder."""
    superseded: DataFrame | None
    """Rows that a later one with the same id replaced."""


@job("ingest catalog")
def ingest_catalog(
    lake: Warehouse, files: Source | Sequence[Source], *, name: str, append: bool = False, **options: Any
) -> dict[str, Any]:
    """Make the files' rows the data set `name`. With `append`, add them to it, replacing rows with the same id.

    `options` are those of `CatalogOptions`.
    """

    def attempt() -> dict[str, Any]:
        with lake.scratch() as scratch:
            return store_catalog(lake, as_paths(files), name, CatalogOptions(**options), scratch, append=append).counts

    return despite_other_writers(attempt)


def store_catalog(
    lake: Warehouse,
    files: Sequence[Source],
    name: str,
    options: CatalogOptions,
    scratch: Folder,
    *,
    append: bool = False,
) -> Ingested:
    items = lake.slice(ITEMS, dataset=name)
    earlier = items.files() if append else []
    staged = Staged(items.stage(), scratch / "rejected", _next_position(items, earlier))
    folder, superseded = staged.items, None
    try:
        with lake.step("Reading the catalog"):
            stage_catalog(lake, files, options, staged)
        _check_rows(lake, name, staged, append)
        if staged.has_ids:
            with lake.step("Merging rows by id"):
                folder, superseded = _merge_by_id(items, staged.items, earlier, scratch)
            staged.items.delete()
        stored = items.staged_files(folder)
        hierarchy, categories = _categories(lake, name, items, stored, options, append)
    except BaseException:
        staged.items.delete()
        folder.delete()
        raise
    # `items` is what jobs go by, so it comes last.
    lake.slice(CATEGORIES, dataset=name).replace(categories)
    sources = [lake.locate(file).folder.address for file in files]
    columns = DatasetColumns.of_files(staged.columns, bool(options.text_columns), sources)
    columns.save(lake, name)
    _store_rejected(lake, name, staged, append)
    rows = items.publish(folder, unchanged=earlier if append else None)
    added = rows - sum(file.rows for file in earlier)
    counts = {
        "dataset": name,
        "rows_read": staged.rows_read,
        "rows_stored": added,
        "rows_rejected": staged.rows_rejected,
        "rows_merged": staged.rows_read - staged.rows_rejected - added,
        "rows": rows,
        "categories": len(hierarchy),
        "text_columns": list(dict.fromkeys(name for names in staged.columns for name in names.text_columns)),
    }
    return Ingested(counts, stored, columns, staged, superseded)


def stored_hierarchy(lake: Warehouse, dataset: str, *, declared_only: bool = False) -> Hierarchy:
    rows = lake.slice(CATEGORIES, dataset=dataset).scan().to_table().to_pylist()
    rows = [row for row in rows if row["declared"] or not declared_only]
    parents, names = ({row["category"]: row[column] for row in rows} for column in ("parents", "name"))
    return Hierarchy.from_parents(parents, names)


def rejected_rows(lake: Warehouse, staged: Staged) -> DataFrame:
    return lake.read_parquet([staged.rejected.uri] if staged.rows_rejected else [], REJECTED_SCHEMA)


def _next_position(items: Slice, files: list[DataFile]) -> int:
    batches = items.scan(files).to_batches(columns=["position"])
    return 1 + max((pc.max(batch["position"]).as_py() for batch in batches if len(batch)), default=-1)


def _check_rows(lake: Warehouse, name: str, staged: Staged, append: bool) -> None:
    limit = lake.settings.max_rejected_share
    if staged.rows_rejected > limit * staged.rows_read:
        _store_rejected(lake, name, staged, append)
        raise TaxolakeError(
            f"{staged.rows_rejected:,} of {staged.rows_read:,} rows were rejected, more than max_rejected_share "
            f"({limit:.0%}), so none was stored. First: {staged.first_rejection}. The table rejected_rows has all."
        )
    if not staged.rows_read and not append:
        raise TaxolakeError("The input has no rows.")
    if append and not staged.has_ids:
        raise TaxolakeError("--append matches rows by id, and the input has no id column. Name it with --id-column.")


def _merge_by_id(items: Slice, fresh: Folder, earlier: list[DataFile], scratch: Folder) -> tuple[Folder, DataFrame]:
    """Of rows with one id the last is kept. A row of the data set that is given again keeps its place."""
    lake, schema = items.lake, ITEMS.file_schema
    rows = items.read(items.staged_files(fresh)).withColumn("fresh", F.lit(True))
    if earlier:
        rows = rows.unionByName(items.read(earlier).withColumn("fresh", F.lit(False)))
    same_id = Window.partitionBy("id")
    old_position = F.min(F.when(~F.col("fresh"), F.col("position"))).over(same_id)
    ranked = rows.select(
        "*", (F.col("position") == F.max("position").over(same_id)).alias("kept"), old_position.alias("old")
    )
    ranked = lake.stored(ranked, scratch)
    kept = ranked.where("kept").withColumn("position", F.coalesce("old", "position"))
    return items.write(kept), ranked.where("fresh and not kept").select(schema.names)


def _categories(
    lake: Warehouse, name: str, items: Slice, files: list[DataFile], options: CatalogOptions, append: bool
) -> tuple[Hierarchy, pa.Table]:
    rows: Counter[str] = Counter()
    for batch in items.scan(files).to_batches(columns=["labels"]):
        counted = pc.value_counts(pc.list_flatten(batch["labels"]))
        rows.update(dict(zip(counted.field(0).to_pylist(), counted.field(1).to_pylist(), strict=True)))
        if len(rows) > MAX_CATEGORIES:
            break  # the hierarchy refuses them below
    if options.taxonomy:
        declared = read_taxonomy(input_file(lake, options.taxonomy), options.encoding, rows)
    elif append or not options.needs_labels:
        declared = stored_hierarchy(lake, name, declared_only=True)
    else:
        declared = Hierarchy.from_paths([])
    if options.needs_labels:
        if len(declared):
            require_labels(f"The taxonomy {options.taxonomy or f'of {name!r}'}", declared, rows)
        hierarchy = declared.including(rows)
    else:
        hierarchy = declared
        with contextlib.suppress(TaxolakeError):  # labels that nobody uses may be too deep, or too many
            hierarchy = declared.including(rows)
    columns = {
        "category": hierarchy.keys,
        "name": hierarchy.names,
        "parents": [[hierarchy.keys[node] for node in above] for above in hierarchy.parents],
        "level": hierarchy.levels,
        "rows": [rows[key] for key in hierarchy.keys],
        "declared": [key in declared.index for key in hierarchy.keys],
    }
    return hierarchy, pa.table(columns, schema=CATEGORIES.file_schema)


def _store_rejected(lake: Warehouse, name: str, staged: Staged, append: bool) -> None:
    """When appending, those of other files stay."""
    target, schema = lake.slice(REJECTED_ROWS, kind="dataset", name=name), REJECTED_ROWS.file_schema
    if not staged.rows_rejected:
        return None if append else target.clear()
    folder, sources = target.stage(), set()
    for entry in staged.rejected.list(".parquet"):
        rows = pq.read_table(staged.rejected.open(entry.base_name), columns=schema.names)
        sources.add(rows["source"][0].as_py())
        folder.write_parquet(entry.base_name, rows)
    earlier = target.files() if append else []
    for number, batch in enumerate(target.scan(earlier).to_batches(filter=~pc.field("source").isin(sources))):
        folder.write_parquet(f"earlier-{number}.parquet", pa.table(batch))
    target.publish(folder, unchanged=earlier if append else None)
    return None
