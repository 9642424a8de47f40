"""One item for each id, from a data set's stored rows and the staged rows of an ingest."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from pyspark.sql import Column, DataFrame, Window
from pyspark.sql import functions as F

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import SEPARATOR
from taxolake.lake.delta_log import DataFile
from taxolake.lake.folder import Folder
from taxolake.lake.slice import Slice
from taxolake.lake.tables.catalog import ITEMS
from taxolake.sources.catalog import LAYOUT, Staged
from taxolake.sources.catalog_columns import ColumnNames, same_columns, simplified
from taxolake.text.normalise import FIELD_SEPARATOR

STORED = -1
"""The `layout` of rows that the data set already holds."""


@dataclass(frozen=True)
class Merged:
    items: Folder
    superseded: DataFrame
    """Staged rows that a later one with the same id replaced."""
    rows_outdated: int
    """Staged rows that changed nothing, since the stored row is of a later time."""


def merge_by_id(
    items: Slice, staged: Staged, earlier: list[DataFile], stored: ColumnNames, as_of: datetime | None, scratch: Folder
) -> Merged:
    """Each column comes from the last row of the id whose file has it. A row of the data set keeps its place.

    `stored` are the columns that the `earlier` files were read by.
    """
    lake, uris = items.lake, [(staged.items / entry.base_name).uri for entry in staged.items.list(".parquet")]
    rows = lake.read_parquet(uris, ITEMS.file_schema.append(LAYOUT))
    same_id, is_staged, time = Window.partitionBy("id"), F.col(LAYOUT.name) != STORED, F.lit(as_of).cast("timestamp")
    # Rows take their turn by position. An outdated one has no turn.
    if earlier:
        rows = rows.unionByName(items.read(earlier).withColumn(LAYOUT.name, F.lit(STORED)))
        is_outdated = is_staged & F.coalesce(F.max("as_of").over(same_id) > time, F.lit(False))
        rows = rows.withColumn("turn", F.when(~is_outdated, F.col("position")))
    else:
        rows = rows.withColumn("turn", F.col("position"))
    ranked = rows.withColumns(
        {
            **(_given_columns(staged.columns, stored) if earlier or len(staged.columns) > 1 else {}),
            "as_of": F.greatest(F.max("as_of").over(same_id), F.when(is_staged, time)),
            "kept": F.col("position") == F.max("turn").over(same_id),
            "stored_position": F.min(F.when(~is_staged, F.col("position"))).over(same_id),
        }
    )
    ranked = lake.stored(ranked, scratch)
    if any(not names.text_columns for names in staged.columns):
        _refuse_new_rows_without_text(ranked, staged.columns)
    kept = ranked.where("kept").withColumn("position", F.coalesce("stored_position", "position"))
    outdated = ranked.where(F.col("turn").isNull()).count() if earlier and as_of else 0
    return Merged(items.write(kept), ranked.where(is_staged & ~F.col("kept")).select(ITEMS.file_schema.names), outdated)


def _given_columns(layouts: list[ColumnNames], stored: ColumnNames) -> dict[str, Column]:
    def last_given(value: Column, lacks: Callable[[ColumnNames], bool]) -> Column:
        lacking = _layout_is(layouts, lacks)
        return F.max_by(value, F.when(~lacking, F.col("turn"))).over(Window.partitionBy("id"))

    def has_upper_levels_only(names: ColumnNames) -> bool:
        depth = len(names.label_columns)
        return depth < len(stored.label_columns) and same_columns(names.label_columns, stored.label_columns[:depth])

    labels = last_given(F.col("labels"), lambda names: not names.label_columns)
    if any(names.label_columns and has_upper_levels_only(names) for names in layouts):
        whole = last_given(F.col("labels"), has_upper_levels_only)
        lies_below = F.get(whole, 0).startswith(F.concat(F.get(labels, 0), F.lit(SEPARATOR)))
        labels = F.when(lies_below, whole).otherwise(labels)

    text = last_given(F.col("text"), lambda names: not names.text_columns)
    if any(_has_some_texts_only(names, stored) for names in layouts):
        parts = [last_given(*_text_part(layouts, stored, at)) for at in range(len(stored.text_columns))]
        text = F.concat_ws(FIELD_SEPARATOR, *(F.coalesce(part, F.lit("")) for part in parts))

    return {
        "text": text,
        "labels": F.coalesce(labels, F.col("labels")),
        "family": last_given(F.col("family"), lambda names: not names.group_column),
    }


def _layout_is(layouts: list[ColumnNames], test: Callable[[ColumnNames], bool]) -> Column:
    return F.col(LAYOUT.name).isin([layout for layout, names in enumerate(layouts) if test(names)])


def _has_some_texts_only(names: ColumnNames, stored: ColumnNames) -> bool:
    return set() < {*map(simplified, names.text_columns)} < {*map(simplified, stored.text_columns)}


def _text_part(
    layouts: list[ColumnNames], stored: ColumnNames, at: int
) -> tuple[Column, Callable[[ColumnNames], bool]]:
    """What each row holds of the data set's text column `at`, and the test for files that lack it."""
    name, place = simplified(stored.text_columns[at]), F.lit(at)
    for layout, names in enumerate(layouts):
        if name in (own := [*map(simplified, names.text_columns)]):
            place = F.when(F.col(LAYOUT.name) == layout, own.index(name)).otherwise(place)

    def lacks(names: ColumnNames) -> bool:
        own = {*map(simplified, names.text_columns)}
        return name not in own and (not own or _has_some_texts_only(names, stored))

    return F.get(F.split("text", FIELD_SEPARATOR, len(stored.text_columns)), place), lacks


def _refuse_new_rows_without_text(ranked: DataFrame, layouts: list[ColumnNames]) -> None:
    is_new, lacks_text = F.col("stored_position").isNull(), _layout_is(layouts, lambda names: not names.text_columns)
    if row := ranked.where(is_new & lacks_text & (F.coalesce("text", F.lit("")) == "")).select("id").first():
        raise TaxolakeError(
            f"The id {row['id']!r} is new, and its file has no text column. Name one with --text-column."
        )
