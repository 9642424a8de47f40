"""Which files of a catalog's folders hold rows, and the partition columns that their paths hold."""

import codecs
import contextlib
import itertools
import os
import re
from dataclasses import dataclass
from pathlib import PurePosixPath
from urllib.parse import unquote

from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.sources.catalog_columns import ID_NAMES, TEXT_NAMES, CatalogOptions, ColumnNames, simplified
from taxolake.sources.delimited import find_layout
from taxolake.sources.records import JSON_SUFFIXES, PARQUET_SUFFIXES, UNREADABLE_SUFFIXES, Partition
from taxolake.sources.text_file import InputFile

DELTA_LOG = "_delta_log"
NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
MAX_BLANK_BYTES = 1024
_TABLE_SUFFIXES = ".csv", ".tsv", *JSON_SUFFIXES, *PARQUET_SUFFIXES, *UNREADABLE_SUFFIXES
_NOT_DATA = re.compile(
    r"read_?me([_\- ][^.]*)?(\.[a-z]{2})?(\.te?xt)?|(licen[cs]e|notice|copying|changelog)(\.txt)?"
    r"|(schema|manifest|metadata|datapackage|dataset_infos?)(\.json)?"
    r"|(md5|sha\d+)sums?(\.txt)?|thumbs\.db|~\$.*|.*~"
    r"|.*\.(md|markdown|rst|html?|pdf|docx?|rtf|png|jpe?g|gif|svg|webp|py|sh|sql|ipynb|ya?ml|toml|ini|log"
    r"|crc|md5|sha\d+|bak|tmp|partial)",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class CatalogFile:
    file: InputFile
    partition: Partition


def is_delta_table(place: Folder) -> bool:
    return place.filesystem.get_file_info((place / DELTA_LOG).path).type == fs.FileType.Directory


def list_catalog(
    source: str, place: Folder, options: CatalogOptions, *, alone: bool
) -> tuple[list[CatalogFile], list[str]]:
    """The files of rows at a path, and the names of the others. A file that is named `alone` is always read."""
    found = place.filesystem.get_file_info(place.path)
    if found.type not in (fs.FileType.File, fs.FileType.Directory):
        raise TaxolakeError(f"There is no file {source}.")
    entries = [found] if found.is_file else _visible_files(source, place)
    files, passed_over = [], []
    for entry in entries:
        inside = entry.path.removeprefix(place.path).lstrip("/")
        file = InputFile(os.path.join(source, inside) if inside else source, place.filesystem, entry.path)
        if (inside or not alone) and (_is_note(file) or _is_blank(file, entry.size)):
            passed_over.append(file.name)
        else:
            files.append(file)
    if any(file.suffix in PARQUET_SUFFIXES for file in files):
        _refuse_part_of_table(source, place)
    if any(file.suffix in _TABLE_SUFFIXES for file in files):
        prose = {file.name for file in files if file.suffix not in _TABLE_SUFFIXES and _is_one_column(file, options)}
        files, passed_over = [file for file in files if file.name not in prose], sorted([*passed_over, *prose])
    root = place.parent if found.is_file else place
    return [CatalogFile(file, _partition(file.path, root.path)) for file in files], passed_over


def _visible_files(source: str, folder: Folder) -> list[fs.FileInfo]:
    """As for Spark, a name that starts with `_` or `.` is hidden, unless it is a partition's."""
    files = []
    for entry in folder.list(recursive=True):
        parts = entry.path.removeprefix(f"{folder.path}/").split("/")
        shown = list(itertools.takewhile(lambda part: not _is_hidden(part), parts))
        if parts[len(shown) :][:1] == [DELTA_LOG]:
            raise TaxolakeError(
                f"{source} holds the Delta table {os.path.join(source, *shown)}, whose files include deleted rows. "
                "Name that table's own folder, and any other input beside it."
            )
        if entry.is_file and shown == parts:
            files.append(entry)
    return files


def _is_hidden(name: str) -> bool:
    return name.startswith(".") or (name.startswith("_") and "=" not in name)


def _refuse_part_of_table(source: str, place: Folder) -> None:
    path = os.path.realpath(place.path) if place.scheme == "file" else place.path
    with contextlib.suppress(OSError):  # the user may have no right to look further up
        for parent in PurePosixPath(path).parents[:-1]:
            if is_delta_table(table := Folder(place.filesystem, str(parent), place.scheme)):
                raise TaxolakeError(
                    f"{source} is part of the Delta table {table.address}, whose files include deleted rows. "
                    "Name the table's own folder."
                )


def _is_note(file: InputFile) -> bool:
    return bool(_NOT_DATA.fullmatch(PurePosixPath(file.path).name))


def _is_blank(file: InputFile, size: int) -> bool:
    if not 0 < size <= MAX_BLANK_BYTES:
        return not size
    with contextlib.suppress(OSError), file.open() as stream:  # a damaged file is left for its reader to name
        content = stream.read(MAX_BLANK_BYTES + 1)
        return len(content) <= MAX_BLANK_BYTES and not content.removeprefix(codecs.BOM_UTF8).strip()
    return False


def _is_one_column(file: InputFile, options: CatalogOptions) -> bool:
    """Bare lines beside files with columns are a note, since nothing tells prose from titles."""
    # Named columns only help to find a header here: a note does not have them.
    reading = CatalogOptions(encoding=options.encoding, remembered=ColumnNames(text_columns=options.header_names))
    with contextlib.suppress(TaxolakeError):  # it has columns, or its reader will say what is wrong with it
        layout = find_layout(file, reading)
        return not layout.header_line and len(layout.names) == 1
    return False


def _partition(path: str, root: str) -> Partition:
    """Every `column=value` folder below the root, and those that the root's own path ends in."""
    above = [*itertools.takewhile(lambda name: "=" in name, reversed(root.split("/")))][::-1]
    # A folder such as `id=42` above the input names its owner, and must not merge all its rows into one.
    above = [name for name in above if simplified(name.partition("=")[0]) not in ID_NAMES + TEXT_NAMES]
    below = path.removeprefix(f"{root}/").split("/")[:-1]
    pairs = (name.split("=", 1) for name in above + below if "=" in name)
    return {unquote(column): None if value == NULL_PARTITION else unquote(value) for column, value in pairs}
