"""Streaming a catalog's files through the driver into Parquet, a bounded batch at a time.

The driver reads them because executors may not see them, and because ids and output order need exact positions.
"""

import itertools
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.table import TIME
from taxolake.lake.tables.catalog import ITEMS
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.catalog_columns import CatalogOptions, ColumnNames, choose_columns
from taxolake.sources.catalog_files import is_delta_table, list_catalog
from taxolake.sources.catalog_rows import MAX_TEXT_CHARACTERS, RowConverter
from taxolake.sources.labels import BadRow
from taxolake.sources.records import Broken, Records, read_batches, read_file, used_columns
from taxolake.sources.text_file import InputFile, Source, as_paths, check_encoding

FILE_ROWS, FILE_CHARACTERS = 100_000, 20_000_000
FILE_GROUPS, MIN_GROUP_ROWS = 16, 500
"""Spark can share a file among tasks only by its row groups."""
REJECTED_SCHEMA = REJECTED_ROWS.file_schema.append(pa.field("position", pa.int64()))
LAYOUT = pa.field("layout", pa.int32())
"""Staged rows that have ids also say how their file was read, as a place in `Staged.columns`."""


@dataclass
class Staged:
    """Folders of Parquet files, and what went into them."""

    items: Folder
    rejected: Folder
    first_position: int = 0
    rows_read: int = 0
    rows_rejected: int = 0
    first_rejection: str = ""
    columns: list[ColumnNames] = field(default_factory=list)
    """Each way in which a file was read, once."""
    passed_over: list[str] = field(default_factory=list)

    @property
    def has_ids(self) -> bool:
        return any(names.id_column for names in self.columns)


def stage_catalog(lake: Warehouse, sources: Sequence[Source], options: CatalogOptions, staged: Staged) -> None:
    check_encoding(options.encoding)
    for records in _open(lake, sources, options, staged):
        if staged.columns and staged.has_ids != (records.columns.id is not None):
            raise TaxolakeError(f"Only some of the files have an id column ({records.source} differs from the first).")
        if records.columns.names not in staged.columns:
            staged.columns.append(records.columns.names)
        rows = iter(records.rows)
        while _stage_batch(records, rows, options, staged):
            pass


def file_at(lake: Warehouse, source: Source) -> InputFile:
    """It need not exist."""
    place = lake.locate(source).folder
    return InputFile(os.fspath(source), place.filesystem, place.path)


def input_file(lake: Warehouse, source: Source) -> InputFile:
    file = file_at(lake, source)
    if file.filesystem.get_file_info(file.path).type != fs.FileType.File:
        raise TaxolakeError(f"There is no file {file.name}.")
    return file


def _open(lake: Warehouse, sources: Sequence[Source], options: CatalogOptions, staged: Staged) -> Iterator[Records]:
    for source in as_paths(sources):
        location = lake.locate(source)
        if is_delta_table(location.folder):
            table = lake.read_delta(location)
            columns = choose_columns(source, table.columns, options)
            used = table.toDF(*map(str, range(len(table.columns)))).select([str(at) for at in used_columns(columns)])
            yield read_batches(source, columns, lake.stream(used))
        else:
            files, passed_over = list_catalog(source, location.folder, options, alone=len(sources) == 1)
            staged.passed_over += passed_over
            yield from (read_file(found.file, options, found.partition) for found in files)


def _stage_batch(records: Records, rows: Iterator[tuple[int, Any]], options: CatalogOptions, staged: Staged) -> bool:
    """Write the next rows. Returns whether there were any."""
    ids, texts, labels, positions, families, rejected = [], [], [], [], [], []
    start = position = staged.first_position + staged.rows_read
    converter, characters = RowConverter(records.columns, options), 0
    convert = converter.convert
    for line, cells in itertools.islice(rows, FILE_ROWS):
        try:
            if isinstance(cells, Broken):
                raise BadRow(cells.reason)
            row_id, text, row_labels, family = convert(cells, position)
        except BadRow as error:
            raw = cells.raw if isinstance(cells, Broken) else records.separator.join(str(cell or "") for cell in cells)
            raw, known_id = _storable(raw), converter.id_of_rejected(cells, position)
            place = {"source": records.source, "line": line, "position": position}
            rejected.append(place | {"reason": str(error), "raw": raw, "id": known_id and _storable(known_id)})
            characters += len(raw)
        else:
            ids.append(row_id)
            texts.append(text)
            labels.append(row_labels)
            positions.append(position)
            families.append(family)
            characters += len(text or "")
        position += 1
        if characters > FILE_CHARACTERS:
            break
    name = f"part-{start:012}.parquet"
    if ids:
        try:
            items = pa.table(
                [ids, texts, labels, positions, families, pa.nulls(len(ids), TIME)], schema=ITEMS.file_schema
            )
            if staged.has_ids:
                layout = pa.scalar(staged.columns.index(records.columns.names), LAYOUT.type)
                items = items.append_column(LAYOUT, pa.repeat(layout, len(items)))
            staged.items.write_parquet(name, items, max(MIN_GROUP_ROWS, len(items) // FILE_GROUPS))
        except UnicodeError as error:
            raise TaxolakeError(f"{records.source} holds half of a surrogate pair in {error.object[:80]!r}.") from None  # type: ignore[attr-defined]
    if rejected:
        staged.rejected.write_parquet(name, pa.Table.from_pylist(rejected, REJECTED_SCHEMA))
        staged.first_rejection = staged.first_rejection or "{source}, line {line} {reason}".format(**rejected[0])
    staged.rows_read += position - start
    staged.rows_rejected += len(rejected)
    return position > start


def _storable(text: str) -> str:
    return text[:MAX_TEXT_CHARACTERS].encode(errors="backslashreplace").decode()
