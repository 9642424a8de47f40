"""The rows of a catalog in any format, as cells with the positions of the columns that matter."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taxolake.errors import TaxolakeError
from taxolake.sources.catalog_columns import (
    CatalogOptions,
    ColumnNames,
    Columns,
    choose_columns,
    has_columns,
    simplified,
)
from taxolake.sources.delimited import find_layout, read_rows
from taxolake.sources.json_lines import MAX_DEPTH, TOO_DEEP, is_too_deep, read_objects
from taxolake.sources.text_file import InputFile

JSON_SUFFIXES, PARQUET_SUFFIXES = (".jsonl", ".ndjson", ".json"), (".parquet", ".pq")
UNREADABLE_SUFFIXES = ".xlsx", ".xls", ".ods", ".zip", ".orc", ".avro"
JSON_SAMPLE = 1000

Partition = Mapping[str, str | None]
"""The columns that the names of a file's folders hold, with their values."""


@dataclass(frozen=True)
class Broken:
    reason: str
    raw: str
    id: Any = None
    """The cell that holds the row's id, where it can be told."""


@dataclass(frozen=True)
class Records:
    source: str
    columns: Columns
    rows: Iterable[tuple[int, Sequence[Any] | Broken]]
    """Each with its line, or its number in a table."""
    separator: str = "\t"


def read_file(file: InputFile, options: CatalogOptions, partition: Partition | None = None) -> Records:
    if file.suffix in UNREADABLE_SUFFIXES:
        raise TaxolakeError(f"Can't read {file.name}: save it as CSV, TSV, JSON Lines or Parquet.")
    if file.suffix in JSON_SUFFIXES:
        return _read_json_lines(file, options, partition or {})
    if file.suffix in PARQUET_SUFFIXES:
        return _read_parquet(file, options, partition or {})
    return _read_delimited(file, options, partition or {})


def read_batches(source: str, columns: Columns, batches: Iterable[pa.RecordBatch]) -> Records:
    """Batches that hold just `used_columns(columns)`."""

    def rows() -> Iterator[tuple[Any, ...]]:
        try:
            for batch in batches:
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)
        except (pa.ArrowException, OSError) as error:
            raise TaxolakeError(f"Can't read {source}: {error}") from error

    at = used_columns(columns).index
    row_id, group = (None if place is None else at(place) for place in (columns.id, columns.group))
    narrowed = Columns([*map(at, columns.text)], [*map(at, columns.labels)], row_id, group, columns.names)
    return Records(source, narrowed, enumerate(rows(), 1))


def used_columns(columns: Columns) -> list[int]:
    return sorted({*columns.text, *columns.labels, *(at for at in (columns.id, columns.group) if at is not None)})


def _beyond(names: Sequence[str], partition: Partition) -> Partition:
    """Some writers keep a partition column in the files too."""
    return {name: value for name, value in partition.items() if not has_columns(names, [name])}


def _read_parquet(file: InputFile, options: CatalogOptions, partition: Partition) -> Records:
    try:
        table = pq.ParquetFile(file.open_seekable())
    except (pa.ArrowException, OSError) as error:
        raise TaxolakeError(f"Can't read {file.name} as Parquet: {error}") from error
    partition = _beyond(table.schema_arrow.names, partition)
    names = [*table.schema_arrow.names, *partition]
    columns = choose_columns(file.name, names, options)
    used = [names[at] for at in used_columns(columns)]

    def batches() -> Iterator[pa.RecordBatch]:
        for batch in table.iter_batches(columns=[name for name in used if name not in partition]):
            constants = [pa.repeat(partition[name], len(batch)) for name in used if name in partition]
            yield pa.record_batch([*batch.columns, *constants], used)

    return read_batches(file.name, columns, batches())


def _read_delimited(file: InputFile, options: CatalogOptions, partition: Partition) -> Records:
    layout = find_layout(file, options, list(partition))
    width, partition = len(layout.names), _beyond(layout.names, partition)
    if not layout.header_line and options.remembered.width != width:
        labels = options.label_columns or (["2"] if width > 1 and not options.named_columns else [])
        text = options.text_columns or ["1"]
        options = replace(options, text_columns=text, label_columns=labels, remembered=ColumnNames())
    columns = choose_columns(file.name, [*layout.names, *partition], options, None if layout.header_line else width)
    # A stray separator is most likely in a text or a label, and moves the cells after it.
    id_at = (
        columns.id if columns.id is not None and columns.id <= min(columns.text + columns.labels, default=0) else None
    )
    named = max((at + 1 for at, name in enumerate(layout.names) if name), default=1)

    def rows() -> Iterator[tuple[int, Sequence[str] | Broken]]:
        first_blank = 0
        for line, cells in read_rows(file, layout, options.encoding):
            if not (cells and (cells[0].strip() or "".join(cells).strip())):
                # In a list of titles a blank line is a blank title, which keeps its place. At the end it is nothing.
                first_blank = (first_blank or line) if width == 1 else 0
                continue
            if first_blank:
                yield from ((blank, [""]) for blank in range(first_blank, line))
                first_blank = 0
            if len(cells) == width or (len(cells) >= named and not "".join(cells[named:]).strip()):
                yield line, cells
            else:
                row_id = cells[id_at] if id_at is not None and id_at < len(cells) else None
                yield line, Broken(f"has {len(cells)} fields instead of {width}", layout.separator.join(cells), row_id)

    def with_partition(cells: Sequence[str] | Broken) -> Sequence[str | None] | Broken:
        if isinstance(cells, Broken):
            return cells
        return [*cells[:width], *[""] * (width - len(cells)), *partition.values()]

    whole_rows = ((line, with_partition(cells)) for line, cells in rows()) if partition else rows()
    return Records(file.name, columns, whole_rows, layout.separator)


def _read_json_lines(file: InputFile, options: CatalogOptions, partition: Partition) -> Records:
    # Objects may leave keys out, so read on until they have shown a label and every column that is asked for.
    wanted = {*map(simplified, options.header_names)}
    spellings, has_objects = {name: simplified(name) for name in partition}, False
    for seen, (_, _, value) in enumerate(read_objects(file, options.encoding)):
        if isinstance(value, dict):
            has_objects = True
            if not spellings.keys() >= value.keys():
                spellings |= {key: simplified(key) for key in value}
        has_wanted = seen and seen % JSON_SAMPLE == 0 and wanted <= {*spellings.values()}
        if has_wanted and choose_columns(file.name, _names(spellings), options).labels:
            break
    if not (has_objects and spellings):
        raise TaxolakeError(f"No line of {file.name} is a JSON object. JSON Lines has one whole object on each line.")
    names = _names(spellings)
    columns = choose_columns(file.name, names, options)
    place = {simplified(name): at for at, name in enumerate(names)}
    places = {key: place[simple] for key, simple in spellings.items()}
    constants = {simplified(name): value for name, value in partition.items()}
    blank_row: list[Any] = [*map(constants.get, place), None]  # the last cell takes the keys that no column has

    def rows() -> Iterator[tuple[int, list[Any] | Broken]]:
        for line, content, value in read_objects(file, options.encoding):
            if not isinstance(value, dict):
                yield line, Broken(value, content.rstrip("\r\n"))
                continue
            row = blank_row.copy()
            for key, cell in value.items():
                row[places[key] if key in places else place.get(simplified(key), -1)] = cell
            row.pop()
            if len(content) > 2 * MAX_DEPTH and is_too_deep(content, value):
                row_id = None if columns.id is None else row[columns.id]
                yield line, Broken(TOO_DEEP, content.rstrip("\r\n"), row_id if isinstance(row_id, str) else None)
            else:
                yield line, row

    return Records(file.name, columns, rows())


def _names(spellings: dict[str, str]) -> list[str]:
    """One spelling of each key."""
    return list({simple: key for key, simple in spellings.items()}.values())
