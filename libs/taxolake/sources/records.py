"""The rows of a catalog in any format, as cells with the positions of the columns that matter."""

import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from taxolake.errors import TaxolakeError
from taxolake.sources.catalog_columns import CatalogOptions, ColumnNames, Columns, choose_columns, simplified
from taxolake.sources.delimited import find_layout, read_rows
from taxolake.sources.text_file import InputFile

JSON_SAMPLE = 1000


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


def read_file(file: InputFile, options: CatalogOptions) -> Records:
    if file.suffix in (".xlsx", ".xls", ".ods", ".zip"):
        raise TaxolakeError(f"Can't read {file.name}: save it as CSV, TSV, JSON Lines or Parquet.")
    if file.suffix in (".jsonl", ".ndjson", ".json"):
        return _read_json_lines(file, options)
    if file.suffix in (".parquet", ".pq"):
        return _read_parquet(file, options)
    return _read_delimited(file, options)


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


def _read_parquet(file: InputFile, options: CatalogOptions) -> Records:
    try:
        table = pq.ParquetFile(file.open_seekable())
    except (pa.ArrowException, OSError) as error:
        raise TaxolakeError(f"Can't read {file.name} as Parquet: {error}") from error
    names = table.schema_arrow.names
    columns = choose_columns(file.name, names, options)
    return read_batches(file.name, columns, table.iter_batches(columns=[names[at] for at in used_columns(columns)]))


def _read_delimited(file: InputFile, options: CatalogOptions) -> Records:
    layout = find_layout(file, options)
    width = len(layout.names)
    if not layout.header_line and options.remembered.width != width:
        labels = options.label_columns or (["2"] if width > 1 and not options.named_columns else [])
        text = options.text_columns or ["1"]
        options = replace(options, text_columns=text, label_columns=labels, remembered=ColumnNames())
    columns = choose_columns(file.name, layout.names, options, None if layout.header_line else width)
    # A stray separator is most likely in a text or a label, and moves the cells after it.
    id_at = (
        columns.id if columns.id is not None and columns.id <= min(columns.text + columns.labels, default=0) else None
    )
    named = max((at + 1 for at, name in enumerate(layout.names) if name), default=1)

    def rows() -> Iterator[tuple[int, Sequence[str] | Broken]]:
        blanks: list[int] = []
        for line, cells in read_rows(file, layout, options.encoding):
            if not (cells and (cells[0].strip() or "".join(cells).strip())):
                # In a list of titles a blank line is a blank title, which keeps its place. At the end it is nothing.
                blanks += [line] if width == 1 else []
                continue
            if blanks:
                yield from ((blank, [""]) for blank in blanks)
                blanks = []
            if len(cells) == width or (len(cells) >= named and not "".join(cells[named:]).strip()):
                yield line, cells
            else:
                row_id = cells[id_at] if id_at is not None and id_at < len(cells) else None
                yield line, Broken(f"has {len(cells)} fields instead of {width}", layout.separator.join(cells), row_id)

    return Records(file.name, columns, rows(), layout.separator)


def _read_json_lines(file: InputFile, options: CatalogOptions) -> Records:
    # Numbers stay as they were written: the id 1.50 is not 1.5.
    decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None).decode

    def objects() -> Iterator[tuple[int, dict[str, Any] | Broken]]:
        with file.text(options.encoding) as lines:
            for line, content in enumerate(lines, 1):
                if line == 1 and content.lstrip().startswith("["):
                    raise TaxolakeError(f"{file.name} is a JSON array. Save it as JSON Lines, one object a line.")
                if content.strip():
                    try:
                        value = decode(content)
                    except (ValueError, RecursionError):
                        value = None
                    yield (
                        line,
                        value if isinstance(value, dict) else Broken("is not a JSON object", content.rstrip("\r\n")),
                    )

    # Objects may leave keys out, so read on until they have shown a label and every column that is asked for.
    wanted = {*map(simplified, options.named_columns + ([] if options.remembered.width else options.remembered.used))}
    spellings: dict[str, str] = {}
    for seen, (_, value) in enumerate(objects()):
        if isinstance(value, dict) and not spellings.keys() >= value.keys():
            spellings |= {key: simplified(key) for key in value}
        has_wanted = seen and seen % JSON_SAMPLE == 0 and wanted <= {*spellings.values()}
        if has_wanted and choose_columns(file.name, _names(spellings), options).labels:
            break
    if not spellings:
        raise TaxolakeError(f"No line of {file.name} is a JSON object. JSON Lines has one whole object on each line.")
    names = _names(spellings)
    columns = choose_columns(file.name, names, options)
    place = {simplified(name): at for at, name in enumerate(names)}
    places = {key: place[simple] for key, simple in spellings.items()}

    def cells(value: dict[str, Any]) -> list[Any]:
        row = [None] * (len(names) + 1)
        for key, cell in value.items():
            row[places[key] if key in places else place.get(simplified(key), -1)] = cell
        return row[:-1]

    rows = ((line, cells(value) if isinstance(value, dict) else value) for line, value in objects())
    return Records(file.name, columns, rows)


def _names(spellings: dict[str, str]) -> list[str]:
    """One spelling of each key."""
    return list({simple: key for key, simple in spellings.items()}.values())
