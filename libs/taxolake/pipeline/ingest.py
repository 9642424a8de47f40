"""`ingest catalog`: files into `items`, `categories`, `datasets` and `rejected_rows`."""

import contextlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import MAX_CATEGORIES, Hierarchy
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.run_log import job
from taxolake.lake.slice import Slice, despite_other_writers
from taxolake.lake.tables.catalog import CATEGORIES, ITEMS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.dataset_columns import DatasetColumns
from taxolake.pipeline.item_merge import merge_by_id
from taxolake.pipeline.rejections import store_rejected
from taxolake.sources.catalog import REJECTED_SCHEMA, Staged, input_file, stage_catalog
from taxolake.sources.catalog_columns import CatalogOptions, ColumnNames, listed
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
    lake: Warehouse,
    files: Source | Sequence[Source],
    *,
    name: str,
    append: bool = False,
    as_of: datetime | str | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Make the files' rows the data set `name`. With `append`, add them to it, updating rows with the same id.

    `as_of` is the time that the files describe: rows that were ingested as of a later time stay as they are.
    `options` are those of `CatalogOptions`.
    """
    sources, reading, time = as_paths(files), CatalogOptions(**options), _read_time(as_of) if as_of else None

    def attempt() -> dict[str, Any]:
        with lake.scratch() as scratch:
            return store_catalog(lake, sources, name, reading, scratch, append=append, as_of=time).counts

    return despite_other_writers(attempt)


def store_catalog(
    lake: Warehouse,
    files: Sequence[Source],
    name: str,
    options: CatalogOptions,
    scratch: Folder,
    *,
    append: bool = False,
    as_of: datetime | None = None,
) -> Ingested:
    items = lake.slice(ITEMS, dataset=name)
    earlier = items.files() if append else []
    earlier_columns = DatasetColumns.load(lake, name) if earlier else None
    if earlier:
        _require_own_ids(items, earlier, earlier_columns)
        remembered = earlier_columns.names if earlier_columns else ColumnNames()
        options = replace(options, remembered=remembered, updates_rows=True)
    staged = Staged(items.stage(), scratch / "rejected", _next_position(items, earlier))
    folder, merged = staged.items, None
    try:
        with lake.step("Reading the catalog"):
            stage_catalog(lake, files, options, staged)
        _check_rows(lake, name, staged, append, as_of)
        if staged.has_ids or append:
            with lake.step("Merging rows by id"):
                stored_columns = options.remembered if earlier else ColumnNames()
                merged = merge_by_id(items, staged, earlier, stored_columns, as_of, scratch)
            folder = merged.items
            staged.items.delete()
        stored = items.staged_files(folder)
        hierarchy, categories = _categories(lake, name, items, stored, options, append)
    except BaseException:
        staged.items.delete()
        folder.delete()
        raise
    # `items` is what jobs go by, so it comes last.
    lake.slice(CATEGORIES, dataset=name).replace(categories)
    sources = [] if earlier else [lake.locate(file).folder.address for file in files]
    columns = DatasetColumns.after_reading(earlier_columns, staged.columns, bool(options.text_columns), sources)
    if columns:
        columns.save(lake, name)
    store_rejected(lake, name, staged, append=append)
    rows = items.publish(folder, unchanged=earlier if append else None)
    added = rows - sum(file.rows for file in earlier)
    counts = {
        "dataset": name,
        "rows_read": staged.rows_read,
        "rows_stored": added,
        "rows_rejected": staged.rows_rejected,
        "rows_merged": staged.rows_read - staged.rows_rejected - added,
        **({"rows_outdated": merged.rows_outdated} if merged and as_of else {}),
        "rows": rows,
        "categories": len(hierarchy),
        "text_columns": list(dict.fromkeys(name for names in staged.columns for name in names.text_columns)),
        **({"files_passed_over": staged.passed_over} if staged.passed_over else {}),
    }
    return Ingested(counts, stored, columns, staged, merged.superseded if merged else None)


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


def _read_time(time: datetime | str) -> datetime:
    try:
        moment = time if isinstance(time, datetime) else datetime.fromisoformat(str(time))
    except ValueError:
        raise TaxolakeError(f"--as-of takes a time such as 2024-05-17 or 2024-05-17T02:00Z, not {time!r}.") from None
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def _require_own_ids(items: Slice, files: list[DataFile], columns: DatasetColumns | None) -> None:
    if columns:
        has_own_ids = columns.names.id_column is not None
    else:
        differing = pc.field("id") != pc.field("position").cast(pa.string())
        has_own_ids = len(items.scan(files).head(1, columns=["id"], filter=differing)) > 0
    if not has_own_ids:
        raise TaxolakeError(
            f"The ids of {items.keys['dataset']!r} are its rows' positions, so --append would overwrite other rows. "
            "Ingest the whole data set again with an id column, or give these rows another --name."
        )


def _check_rows(lake: Warehouse, name: str, staged: Staged, append: bool, as_of: datetime | None) -> None:
    if (append or as_of) and staged.columns and not staged.has_ids:
        option = "--append" if append else "--as-of"
        raise TaxolakeError(f"{option} matches rows by id, and the input has no id column. Name it with --id-column.")
    limit = lake.settings.max_rejected_share
    if staged.rows_rejected > limit * staged.rows_read:
        store_rejected(lake, name, staged, append=append)
        raise TaxolakeError(
            f"{staged.rows_rejected:,} of {staged.rows_read:,} rows were rejected, more than max_rejected_share "
            f"({limit:.0%}), so none was stored. First: {staged.first_rejection}. The table rejected_rows has all."
        )
    if not staged.rows_read and not append:
        others = f" Passed over: {listed(staged.passed_over)}." if staged.passed_over else ""
        raise TaxolakeError(f"The input has no rows.{others}")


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
