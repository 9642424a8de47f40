"""A table's Delta log, read and written by delta-rs.

Spark and its tasks write the data files; only this module commits them. Every commit is a compare-and-swap on the
table's version, by an atomic link on a file system and a conditional PUT on S3, so any number of drivers may write.
"""

import json
import random
import re
import time
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
from deltalake import CommitProperties, DeltaTable, Field, Schema
from deltalake.exceptions import CommitFailedError, DeltaError, TableNotFoundError
from deltalake.transaction import AddAction, RemoveAction
from pyarrow import fs

from taxolake.errors import TaxolakeError
from taxolake.lake.failures import explain
from taxolake.lake.folder import Folder
from taxolake.lake.storage import Location
from taxolake.lake.table import Table

COMMIT_ATTEMPTS = 50
IN_FLIGHT_SECONDS = 1.0
"""S3 may refuse a PUT for the sake of another that it does not show yet."""
DATA_PREFIX = "data-"
UNACCOUNTED = "_unaccounted"
"""Marks a data folder that is older than its table's log. A lost log may have listed its files, so they are kept."""


class SliceChangedError(TaxolakeError):
    """Another job changed rows that this one had read and meant to replace."""


@dataclass(frozen=True)
class DataFile:
    path: str
    """Relative to the table's folder."""
    size: int
    rows: int
    keys: tuple[tuple[str, Any], ...]


Removal = Callable[[list[DataFile]], Collection[DataFile]]


class DeltaLog:
    def __init__(self, location: Location, table: Table) -> None:
        self.table = table
        self.folder = location.folder / table.name
        self._location, self._options = location, location.delta_options
        self._url = Path(self.folder.path).as_uri() if self.folder.scheme == "file" else f"s3://{self.folder.path}"

    def exists(self) -> bool:
        return any(entry.path.endswith((".json", ".parquet")) for entry in (self.folder / "_delta_log").list())

    def is_whole(self) -> bool:
        """Whether the log has every commit from its last checkpoint on. If not, files that it omits may be live."""
        entries = [entry for entry in (self.folder / "_delta_log").list() if re.match(r"\d{20}\.", entry.base_name)]
        sizes = {int(entry.base_name[:20]): entry.size for entry in entries if entry.base_name[20:] == ".json"}
        checkpoints = [int(entry.base_name[:20]) for entry in entries if ".checkpoint." in entry.base_name]
        first = max(checkpoints, default=0)
        return all(sizes.get(version) for version in range(first, max([first, *sizes]) + 1))

    def data_folders(self) -> list[Folder]:
        return [
            self.folder / entry.base_name for entry in self.folder.list() if entry.base_name.startswith(DATA_PREFIX)
        ]

    def snapshot(self) -> DeltaTable | None:
        """The table's newest version, or None before its first write."""
        if not self.exists():
            return None
        try:
            snapshot = DeltaTable(self._url, storage_options=self._options)
        except TableNotFoundError:
            return None
        except DeltaError as error:
            raise TaxolakeError(explain(error, f"Can't read the log of the table {self.table.name}: ")) from error
        if snapshot.protocol().min_reader_version > 1:
            raise TaxolakeError(
                f"The table {self.table.name} was altered to use deletion vectors or column mapping, which taxolake "
                "does not read. Drop the feature (ALTER TABLE ... DROP FEATURE)."
            )
        return snapshot

    def prepare(self) -> None:
        """Call this before staging files: those without a log are taken for the files of a table that has lost it."""
        self._location.require_safe_commits()
        if not self.exists():
            self.create()

    def create(self) -> DeltaTable:
        """The table with all its declared columns. Rows that an earlier release stored hold null in newer ones."""
        self._location.require_safe_commits()
        snapshot = self.snapshot() or self._create_empty()
        if added := self._missing_columns(snapshot):
            try:
                snapshot.alter.add_columns(
                    added, commit_properties=CommitProperties(max_commit_retries=COMMIT_ATTEMPTS)
                )
            except DeltaError:
                snapshot.update_incremental()
                if self._missing_columns(snapshot):  # or else another job added them first
                    raise
        return snapshot

    def _missing_columns(self, snapshot: DeltaTable) -> list[Field]:
        stored = {field.name for field in snapshot.schema().fields}
        return [field for field in Schema.from_arrow(self.table.schema).fields if field.name not in stored]

    def _create_empty(self) -> DeltaTable:
        # Jobs create the log before they stage files, so folders that are there without one belong to no running job.
        if (folders := self.data_folders()) and not self.exists():
            for folder in folders:
                with folder.create(UNACCOUNTED):
                    pass
        try:
            return DeltaTable.create(
                self._url,
                self.table.schema,
                partition_by=[key.name for key in self.table.keys],
                description=self.table.comment,
                storage_options=self._options,
                commit_properties=CommitProperties(max_commit_retries=0),
            )
        except DeltaError:
            if snapshot := self.snapshot():  # another job created it first
                return snapshot
            raise

    def files(self, keys: Mapping[str, Any]) -> list[DataFile]:
        """The live files whose partition values include `keys`."""
        snapshot = self.snapshot()
        return self._files(snapshot, keys) if snapshot else []

    def describe(self, entry: fs.FileInfo, keys: Mapping[str, Any]) -> DataFile:
        rows = pq.read_metadata(entry.path, filesystem=self.folder.filesystem).num_rows
        values = tuple((key.name, keys[key.name]) for key in self.table.keys)
        return DataFile(entry.path.removeprefix(f"{self.folder.path}/"), entry.size, rows, values)

    def removed_since(self, moment: datetime) -> set[str]:
        """The paths that commits removed at or after `moment`: versions of that time still need them."""
        log, paths = self.folder / "_delta_log", set()
        for entry in log.list(".json"):
            if entry.mtime >= moment:
                with log.open(entry.base_name) as file:
                    actions = map(json.loads, file.read().splitlines())
                paths |= {unquote(action["remove"]["path"]) for action in actions if action.get("remove")}
        return paths

    def commit(
        self, keys: Mapping[str, Any], added: list[DataFile], choose_removed: Removal, *, new_rows: bool = True
    ) -> None:
        """Add files and remove those that `choose_removed` picks from the live files under `keys`, as one version.

        Without `new_rows` the same rows only change files, and streaming readers skip the version.
        """
        new: set[DataFile] = set()
        for attempt in range(COMMIT_ATTEMPTS):
            snapshot = self.create()
            live = self._files(snapshot, keys)
            if new and new <= set(live):  # the last attempt did land, and only the store's answer was lost
                return
            # A resumed job may publish files that are live already: those stay as they are.
            new, now = set(added) - set(live), int(time.time() * 1000)
            actions: list[AddAction | RemoveAction] = [
                AddAction(file.path, file.size, _as_text(file), now, new_rows, json.dumps({"numRecords": file.rows}))
                for file in new
            ]
            actions += [self._removal(file, new_rows, now) for file in set(choose_removed(live)) - set(added)]
            if not actions:
                return
            version = snapshot.version()
            try:
                snapshot.create_write_transaction(
                    actions,
                    "append",
                    snapshot.schema(),
                    [key.name for key in self.table.keys],
                    commit_properties=CommitProperties(max_commit_retries=0),
                )
                return
            except DeltaError as error:
                if not self._lost_race(error, version):
                    raise self._refusal(error) from error
                time.sleep(random.uniform(0, 0.02 * (attempt + 1)))
        raise TaxolakeError(f"Too many jobs are writing to the table {self.table.name} at once. Run the job again.")

    def _lost_race(self, error: DeltaError, version: int) -> bool:
        """delta-rs has one error for a lost race and for a commit that can never succeed, so the log must tell."""

        def has_moved_on() -> bool:
            return self.create().version() > version

        if not isinstance(error, CommitFailedError):
            return False
        if str(error).startswith("Failed to commit transaction") and not has_moved_on():
            time.sleep(IN_FLIGHT_SECONDS)
        return has_moved_on()

    def _refusal(self, error: DeltaError) -> TaxolakeError:
        context = f"Can't commit to the table {self.table.name}: "
        if self.is_whole():
            return TaxolakeError(explain(error, context))
        return TaxolakeError(
            f"{context}its log is damaged. Restore {(self.folder / '_delta_log').address} from a backup, or move it "
            "away to start the table again without rows."
        )

    def _removal(self, file: DataFile, new_rows: bool, now: int) -> RemoveAction:
        if not file.path.isascii():  # delta-rs would spell the path unlike Spark did, and its rows would stay
            raise TaxolakeError(
                f"Another program rewrote {dict(file.keys)} in the table {self.table.name}, into files that taxolake "
                "can't replace. Undo that with RESTORE, or DELETE those rows with Spark."
            )
        return RemoveAction(file.path, new_rows, now, size=file.size, partition_values=_as_text(file))

    def _files(self, snapshot: DeltaTable, keys: Mapping[str, Any]) -> list[DataFile]:
        names = [key.name for key in self.table.keys]
        actions = pa.table(snapshot.get_add_actions(flatten=True)).to_pylist()
        return [
            DataFile(
                unquote(action["path"]),  # as after a user's OPTIMIZE, which names folders by their keys
                action["size_bytes"],
                action["num_records"],
                tuple((name, action[f"partition.{name}"]) for name in names),
            )
            for action in sorted(actions, key=lambda action: action["path"])
            if all(action[f"partition.{name}"] == value for name, value in keys.items())
        ]


def _as_text(file: DataFile) -> dict[str, str | None]:
    return {name: str(value) for name, value in file.keys}
