"""What DATA means to a job: a data set's name, or files or a Delta table that are ingested on the way."""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

from pyarrow import fs
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.delta_log import DataFile
from taxolake.lake.slice import MAX_NAME_LENGTH
from taxolake.lake.tables.catalog import ITEMS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.ingest import Ingested, store_catalog, stored_hierarchy
from taxolake.sources.catalog_columns import CatalogOptions
from taxolake.sources.text_file import Source, as_paths

LONG_READ_BYTES = 10 * 2**20
"""Reading files takes one core. Past this size, Spark starts on another meanwhile."""

Data = Source | Sequence[Source]


@dataclass(frozen=True)
class Dataset:
    """A data set as it was when the job opened it."""

    lake: Warehouse
    name: str
    files: list[DataFile]
    ingested: Ingested | None = None

    @classmethod
    def stored(cls, lake: Warehouse, name: str) -> "Dataset":
        return cls(lake, name, lake.slice(ITEMS, dataset=name).files())

    @property
    def rows(self) -> DataFrame:
        """The columns of `items`, but for `dataset`."""
        return self.lake.slice(ITEMS, dataset=self.name).read(self.files)

    @property
    def size(self) -> int:
        return sum(file.rows for file in self.files)

    @property
    def hierarchy(self) -> Hierarchy:
        return stored_hierarchy(self.lake, self.name)

    @property
    def counts(self) -> dict[str, Any]:
        """The start of a job's result: the name and, for files, what became of their rows."""
        shown = "rows_read", "rows_stored", "rows_rejected", "rows_merged"
        return {"dataset": self.name} | ({key: self.ingested.counts[key] for key in shown} if self.ingested else {})


@contextlib.contextmanager
def open_data(lake: Warehouse, data: Data, **options: Any) -> Iterator[Dataset]:
    """`options` are those of `CatalogOptions`. Files make a data set that is named by their absolute paths."""
    sources, reading = as_paths(data), CatalogOptions(**options)
    name = sources[0]
    if len(sources) == 1 and not _means_files(lake, name):
        dataset = Dataset.stored(lake, name)
        if not dataset.files:
            known = lake.slice(ITEMS).values_of("dataset")
            listed = f" Its data sets: {', '.join(known[:20])}." if known else ""
            raise TaxolakeError(f"{name} is neither a file nor a data set of the warehouse.{listed}")
        if reading.named_columns or reading.taxonomy:
            raise TaxolakeError(f"The data set {name!r} is already read: give column and taxonomy options to `ingest`.")
        lake.expect_python_tasks()
        yield dataset
        return
    places = [lake.locate(source).folder for source in sources]
    name = ",".join(place.address for place in places)
    if len(name) > MAX_NAME_LENGTH:
        name = f"{name[:200]}...{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    with lake.scratch() as scratch:
        with ThreadPoolExecutor(1) as background:
            sizes = [place.filesystem.get_file_info(place.path).size for place in places]
            if all(sizes) and sum(sizes) > LONG_READ_BYTES:
                background.submit(lake.expect_python_tasks)  # if it fails, so does the call below
            ingested = store_catalog(lake, sources, name, reading, scratch)
        lake.expect_python_tasks()
        yield Dataset(lake, name, ingested.files, ingested)


def _means_files(lake: Warehouse, name: str) -> bool:
    """A path wins over a data set's name, except for a bare name that merely matches a folder."""
    place = lake.locate(name).folder
    kind = place.filesystem.get_file_info(place.path).type
    if kind == fs.FileType.Directory and "/" not in name:
        return not lake.slice(ITEMS, dataset=name).files()
    return kind != fs.FileType.NotFound
