"""A job's `--output`: checking its name before the work starts, and creating it."""

import contextlib
import fnmatch
import glob
import os
from collections.abc import Iterator, Sequence
from pathlib import PurePosixPath

import pyarrow as pa
from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.folder import Folder
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.data import Data, means_files
from taxolake.sources.catalog import file_at
from taxolake.sources.text_file import Source, as_paths


def check_output(
    lake: Warehouse, output: Source, formats: Sequence[str], data: Data | None, taxonomy: Source | None
) -> None:
    """An output inside an input would be read back by the next job, with predictions in the place of labels."""
    file, place = file_at(lake, output), lake.locate(output).folder
    if file.suffix not in formats or (file.compression and file.suffix == ".parquet"):
        raise TaxolakeError(f"The name of the output must end in {' or '.join(formats)}, unlike {file.name}.")
    if file.filesystem.get_file_info(file.path).type == fs.FileType.Directory:
        raise TaxolakeError(f"The output {file.name} is a folder.")
    sources = as_paths(data) if data else []
    if len(sources) == 1 and not glob.has_magic(sources[0]) and not means_files(lake, sources[0]):
        sources = []  # a data set's name
    spellings = _spellings(place)
    holders = {str(parent) for path in spellings for parent in PurePosixPath(path).parents}
    for source in sources + ([os.fspath(taxonomy)] if taxonomy else []):
        if (origin := lake.locate(source).folder).scheme != place.scheme:
            continue
        if _reaches(origin, spellings):
            raise TaxolakeError(f"The output {file.name} would overwrite the input. Give it another name.")
        if _reaches(origin, holders):
            raise TaxolakeError(
                f"The output {file.name} lies inside the input {source}, and would be read as a part of it. "
                "Write it to another folder."
            )


@contextlib.contextmanager
def create_output(lake: Warehouse, output: Source) -> Iterator[pa.NativeFile]:
    """The file appears whole or not at all, and compressed if its name says so."""
    place, compression = lake.locate(output).folder, file_at(lake, output).compression
    with place.parent.create(place.name) as file:
        stream = pa.CompressedOutputStream(file, compression) if compression else file
        with stream:
            yield stream


def _spellings(place: Folder) -> set[str]:
    """The path as given, with its folder's links followed, and with all links followed."""
    if place.scheme != "file":
        return {place.path}
    return {place.path, os.path.join(os.path.realpath(place.parent.path), place.name), os.path.realpath(place.path)}


def _reaches(origin: Folder, paths: set[str]) -> bool:
    """Whether the input is one of the paths, matches one as a pattern, or holds a link to one."""
    is_pattern = glob.has_magic(origin.path) and (
        origin.filesystem.get_file_info(origin.path).type == fs.FileType.NotFound
    )
    if is_pattern and any(_matches(path, pattern) for path in paths for pattern in _spellings(origin)):
        return True
    if origin.scheme != "file":
        return origin.path in paths
    waiting, seen = glob.glob(origin.path, recursive=True) if is_pattern else [origin.path], set()
    while waiting:
        if (path := os.path.realpath(waiting.pop())) in paths:
            return True
        if path not in seen and os.path.isdir(path):
            seen.add(path)
            with os.scandir(path) as entries:
                waiting += [entry.path for entry in entries if entry.is_symlink() or entry.is_dir()]
    return False


def _matches(path: str, pattern: str) -> bool:
    """Only `**` stands for more than one folder."""
    if "**" in pattern:
        return fnmatch.fnmatchcase(path, pattern.replace("**/", "*"))
    return path.count("/") == pattern.count("/") and fnmatch.fnmatchcase(path, pattern)
