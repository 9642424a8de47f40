"""A folder that the driver and every executor can reach."""

import contextlib
import posixpath
import uuid
from collections.abc import Iterator
from dataclasses import dataclass

import pyarrow as pa
import pyarrow.parquet as pq
from pyarrow import fs


@dataclass(frozen=True)
class Folder:
    """Small and picklable: tasks may take one in their closure."""

    filesystem: fs.FileSystem
    path: str
    """As pyarrow names it."""
    scheme: str = "file"

    def __truediv__(self, name: str) -> "Folder":
        return Folder(self.filesystem, f"{self.path}/{name}", self.scheme)

    @property
    def parent(self) -> "Folder":
        return Folder(self.filesystem, posixpath.dirname(self.path), self.scheme)

    @property
    def name(self) -> str:
        return posixpath.basename(self.path)

    @property
    def address(self) -> str:
        """As a user would give it: a local path, or else the URI."""
        return self.path if self.scheme == "file" else self.uri

    @property
    def uri(self) -> str:
        """As Spark names it. Hadoop does not percent-decode paths, so neither is this encoded."""
        return f"{self.scheme}://{self.path}"

    def list(self, suffix: str = "", *, recursive: bool = False) -> list[fs.FileInfo]:
        """The entries whose names end in `suffix`, by path; none if the folder is missing."""
        found = self.filesystem.get_file_info(fs.FileSelector(self.path, allow_not_found=True, recursive=recursive))
        return sorted((entry for entry in found if entry.path.endswith(suffix)), key=lambda entry: entry.path)

    @contextlib.contextmanager
    def create(self, name: str) -> Iterator[pa.NativeFile]:
        """Write a file that appears whole or not at all, however often a task is killed or repeated."""
        partial = f"{self.path}/{uuid.uuid4().hex}.partial"
        if self.scheme == "file":
            self.filesystem.create_dir(self.path)
        try:
            with self.filesystem.open_output_stream(partial, compression=None) as file:
                yield file
            self.filesystem.move(partial, f"{self.path}/{name}")
        except BaseException:
            with contextlib.suppress(OSError):
                self.filesystem.delete_file(partial)
            raise

    def open(self, name: str) -> pa.NativeFile:
        return self.filesystem.open_input_file(f"{self.path}/{name}")

    def write_parquet(self, name: str, rows: pa.Table, group_rows: int | None = None) -> None:
        with self.create(name) as file:
            pq.write_table(rows, file, row_group_size=group_rows)

    def delete(self) -> None:
        with contextlib.suppress(FileNotFoundError):
            self.filesystem.delete_dir(self.path)
