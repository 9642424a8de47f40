"""One slice of a table: the rows that share its partition values, and the only thing a job ever replaces."""

import contextlib
import hashlib
import uuid
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa
import pyarrow.dataset as ds

from taxolake.errors import TaxolakeError
from taxolake.lake.delta_log import COMMIT_ATTEMPTS, DATA_PREFIX, DataFile, DeltaLog, SliceChangedError
from taxolake.lake.folder import Folder

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from taxolake.lake.warehouse import Warehouse

MAX_NAME_LENGTH = 1000
T = TypeVar("T")


class Slice:
    """Rows go in and come out without the key columns, whose values the slice holds."""

    def __init__(self, lake: "Warehouse", log: DeltaLog, keys: dict[str, Any]) -> None:
        for name, value in keys.items():
            if not 0 < len(str(value).strip()) <= MAX_NAME_LENGTH:
                raise TaxolakeError(f"A {name} name must have 1 to {MAX_NAME_LENGTH} characters.")
        self.lake, self.log, self.keys, self.table = lake, log, keys, log.table

    def files(self) -> list[DataFile]:
        return self.log.files(self.keys)

    def values_of(self, key: str) -> list[Any]:
        """The values that a key which the slice leaves open has in the table, in order."""
        return sorted({dict(file.keys)[key] for file in self.files()})

    def count(self) -> int:
        """From the log alone, with no Spark."""
        return sum(file.rows for file in self.files())

    def read(self, files: Sequence[DataFile] | None = None) -> "DataFrame":
        """The slice as it is now, or as it was when `files` were listed. Later commits don't change the result."""
        places = [self.log.folder / file.path for file in (self.files() if files is None else files)]
        _refuse_emptied(places)
        return self.lake.read_parquet([place.uri for place in places], self.table.file_schema)

    def scan(self, files: Sequence[DataFile] | None = None) -> ds.Dataset:
        """For the driver, with no Spark: stream it with `to_batches`, or use `to_table` where rows are bounded."""
        paths = [(self.log.folder / file.path).path for file in (self.files() if files is None else files)]
        return ds.dataset(paths, self.table.file_schema, "parquet", self.log.folder.filesystem)

    def replace(self, rows: "DataFrame | pa.Table", *, unchanged: Collection[DataFile] | None = None) -> int:
        """Make `rows` the whole slice in one commit, and return their number."""
        return self.publish(self.write(rows), unchanged=unchanged)

    def append(self, rows: "DataFrame | pa.Table") -> None:
        self.log.commit(self.keys, self.staged_files(self.write(rows)), lambda live: [])

    def update(self, change: Callable[[pa.Table], pa.Table]) -> pa.Table:
        """Replace a small slice with a function of itself. If another job gets in between, `change` runs again."""

        def attempt() -> pa.Table:
            files = self.files()
            self.replace(rows := change(self.scan(files).to_table()), unchanged=files)
            return rows

        return despite_other_writers(attempt, COMMIT_ATTEMPTS)

    def stage(self, resume_key: object = None) -> Folder:
        """A folder for Parquet files of the table's `file_schema`, which no reader sees until `publish`.

        The same `resume_key` gives the same folder, with the files that an earlier run finished. It must cover
        everything that the rows depend on, and have a stable `repr`.
        """
        name = uuid.uuid4().hex if resume_key is None else _digest([self.keys, resume_key])
        self.log.prepare()
        return self.log.folder / f"{DATA_PREFIX}{name}"

    @contextlib.contextmanager
    def staging(self) -> Iterator[Folder]:
        """A new folder from `stage`, which is deleted if filling it fails."""
        folder = self.stage()
        try:
            yield folder
        except BaseException:
            folder.delete()
            raise

    def write(self, rows: "DataFrame | pa.Table") -> Folder:
        """Stage rows without publishing them."""
        schema = self.table.file_schema
        with self.staging() as folder:
            if isinstance(rows, pa.Table):
                folder.write_parquet("part-0.parquet", rows.select(schema.names).cast(schema))
            else:
                self.lake.write_parquet(rows, schema, folder)
        return folder

    def staged_files(self, folder: Folder) -> list[DataFile]:
        files = (self.log.describe(entry, self.keys) for entry in folder.list(".parquet"))
        return [file for file in files if file.rows]

    def publish(self, folder: Folder, *, unchanged: Collection[DataFile] | None = None) -> int:
        """Make the folder's `.parquet` files the whole slice in one commit, and return their number of rows.

        Where the new rows derive from the old, pass the files that were read as `unchanged`: the commit then fails
        rather than lose what another job wrote meanwhile.
        """

        def everything(live: list[DataFile]) -> list[DataFile]:
            if unchanged is not None and set(live) != set(unchanged):
                raise SliceChangedError(
                    f"Another job changed {self.table.name} for {self.keys} meanwhile. Nothing was lost: run it again."
                )
            return live

        files = self.staged_files(folder)
        self.log.commit(self.keys, files, everything)
        return sum(file.rows for file in files)

    def clear(self) -> None:
        if self.files():
            self.log.commit(self.keys, [], lambda live: live)


def despite_other_writers(read_and_replace: Callable[[], T], attempts: int = 5) -> T:
    """Start again from the new state when another job got in between."""
    for _ in range(attempts - 1):
        with contextlib.suppress(SliceChangedError):
            return read_and_replace()
    return read_and_replace()


def _refuse_emptied(files: list[Folder]) -> None:
    """Spark reads a file of no bytes as one of no rows, under any settings."""
    folders = {file.parent.path: file.parent for file in files}
    emptied = {entry.path for folder in folders.values() for entry in folder.list(".parquet") if not entry.size}
    if damaged := [file for file in files if file.path in emptied]:
        raise TaxolakeError(f"The file {damaged[0].address} is empty, but its table has rows in it. Restore it.")


def _digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:32]
