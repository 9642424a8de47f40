"""Compacting and vacuuming tables. Every change is a commit like any job's, so jobs may run meanwhile."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

import pyarrow.compute as pc
from pyarrow import fs

from taxolake.lake.delta_log import DATA_PREFIX, UNACCOUNTED, DataFile, DeltaLog, SliceChangedError
from taxolake.lake.folder import Folder
from taxolake.lake.slice import Slice
from taxolake.lake.table import Table
from taxolake.lake.tables.operations import MODELS, RUNS
from taxolake.lake.warehouse import Warehouse

SMALL_BYTES, TARGET_BYTES = 8 * 2**20, 64 * 2**20
MIN_SMALL_FILES = 8
"""Fewer are not worth a Spark job. Merged files are smaller than this many small ones, so compaction ends."""


def has_lost_commits(log: DeltaLog) -> bool:
    return not log.is_whole() and bool(log.exists() or log.data_folders())


def unaccounted_folders(log: DeltaLog) -> list[Folder]:
    """The data folders that are older than the table's log."""
    marks = log.folder.list(f"/{UNACCOUNTED}", recursive=True)
    return [log.folder / mark.path.split("/")[-2] for mark in marks]


def small_files(lake: Warehouse, table: Table) -> Iterator[tuple[Slice, list[DataFile]]]:
    """The slices that are worth compacting, each with the files to merge."""
    for target, files in _slices(lake, table):
        small = [file for file in files if file.size < SMALL_BYTES]
        if table is RUNS:
            # A running job replaces its row by removing the row's file. A copy in a merged file would stay.
            unfinished = pc.field("outcome") == "unfinished"
            small = [file for file in small if not target.scan([file]).count_rows(filter=unfinished)]
        if len(small) >= MIN_SMALL_FILES:
            yield target, small


def compact(target: Slice, files: list[DataFile]) -> bool:
    """Merge the files. False if a job replaced some of them meanwhile: its rows win."""

    def merged(live: list[DataFile]) -> list[DataFile]:
        if not set(files) <= set(live):
            raise SliceChangedError
        return files

    folder = target.write(target.read(files).coalesce(1 + sum(file.size for file in files) // TARGET_BYTES))
    try:
        target.log.commit(target.keys, target.staged_files(folder), merged, new_rows=False)
    except SliceChangedError:
        folder.delete()
        return False
    return True


def unnamed_artifacts(lake: Warehouse, table: Table, before: datetime) -> list[Slice]:
    """What trainings stored before that moment, and never made a version of."""
    versions = lake.slice(MODELS).log
    if not versions.is_whole() or unaccounted_folders(versions):  # a lost row may name any artifact
        return []
    stored = list(_slices(lake, table))
    named = set(lake.slice(MODELS).scan().to_table(["artifact"])["artifact"].to_pylist())

    def is_old(folder: Folder) -> bool:
        return folder.filesystem.get_file_info(folder.path).mtime < before

    return [
        target
        for target, files in stored
        if target.keys["artifact"] not in named and all(is_old(target.log.folder / file.path) for file in files)
    ]


def vacuum(log: DeltaLog, before: datetime, *, dry_run: bool) -> list[int]:
    """Delete the files, published once or never, that no version since `before` has. Returns their sizes."""
    if not log.is_whole():
        return []
    # In this order, so that a file that is published or removed meanwhile is kept.
    staged = {folder: files for folder, files in _subfolders(log.folder).items() if folder.startswith(DATA_PREFIX)}
    needed = {file.path for file in log.files({})} | log.removed_since(before)
    sizes = []
    for name, files in staged.items():
        if any(file.base_name == UNACCOUNTED for file in files):
            continue
        unused = [
            file
            for file in files
            if file.mtime < before and file.path.removeprefix(f"{log.folder.path}/") not in needed
        ]
        sizes += [file.size for file in unused]
        if dry_run:
            continue
        if len(unused) < len(files):
            for file in unused:
                log.folder.filesystem.delete_file(file.path)
        elif files or _is_old_and_empty(log.folder / name, before):
            (log.folder / name).delete()
    return sizes


def clear_scratch(scratch: Folder, before: datetime, *, dry_run: bool) -> list[int]:
    """Delete the scratch folders of killed jobs. Returns their files' sizes."""
    sizes = []
    for name, files in _subfolders(scratch).items():
        if all(file.mtime < before for file in files) and (files or _is_old_and_empty(scratch / name, before)):
            sizes += [file.size for file in files]
            if not dry_run:
                (scratch / name).delete()
    return sizes


def _slices(lake: Warehouse, table: Table) -> Iterator[tuple[Slice, list[DataFile]]]:
    by_keys = defaultdict(list)
    for file in lake.slice(table).files():
        by_keys[file.keys].append(file)
    return ((lake.slice(table, **dict(keys)), files) for keys, files in by_keys.items())


def _subfolders(folder: Folder) -> dict[str, list[fs.FileInfo]]:
    """Each folder in it, with all the files below."""
    found: dict[str, list[fs.FileInfo]] = {entry.base_name: [] for entry in folder.list() if not entry.is_file}
    for name, files in found.items():
        if name != "_delta_log":
            files += (entry for entry in (folder / name).list(recursive=True) if entry.is_file)
    return found


def _is_old_and_empty(folder: Folder, before: datetime) -> bool:
    """For a folder without files. S3 keeps no time for one, and there it takes no space."""
    changed = folder.filesystem.get_file_info(folder.path).mtime
    return changed is not None and changed < before
