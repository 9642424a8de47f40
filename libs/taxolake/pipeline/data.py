"""What DATA means to a job: a data set's name, or files or a Delta table that are ingested on the way."""

import contextlib
import hashlib
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from pyarrow import fs
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.lake.delta_log import DataFile
from taxolake.lake.slice import MAX_NAME_LENGTH
from taxolake.lake.tables.catalog import ITEMS
from taxolake.lake.warehouse import Warehouse
from taxolake.pipeline.dataset_columns import DatasetColumns
from taxolake.pipeline.ingest import Ingested, store_catalog, stored_hierarchy
from taxolake.sources.catalog_columns import CatalogOptions, ColumnNames
from taxolake.sources.text_file import Source, as_paths

LONG_READ_BYTES = 10 * 2**20
"""Reading files takes one core. Past this size, Spark starts on another meanwhile."""

MODEL_COLUMNS = "text_columns", "label_columns", "label_separator", "group_column", "width"
"""What a model remembers of `ColumnNames`."""

Data = Source | Sequence[Source]


@dataclass(frozen=True)
class Dataset:
    """A data set as it was when the job opened it."""

    lake: Warehouse
    name: str
    files: list[DataFile]
    columns: DatasetColumns | None = None
    """None where an older release stored the data set."""
    ingested: Ingested | None = None

    @classmethod
    def stored(cls, lake: Warehouse, name: str) -> "Dataset":
        return cls(lake, name, lake.slice(ITEMS, dataset=name).files(), DatasetColumns.load(lake, name))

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
    def remembered_columns(self) -> dict[str, Any]:
        """For the summary of a model that trains on these rows. `open_data` takes it back as `model_columns`."""
        return {name: getattr(self.columns.names, name) for name in MODEL_COLUMNS} if self.columns else {}

    @property
    def counts(self) -> dict[str, Any]:
        """The start of a job's result: the name, the text columns and, for files, what became of their rows."""
        if self.ingested:
            return {name: value for name, value in self.ingested.counts.items() if name not in ("rows", "categories")}
        return {"dataset": self.name} | ({"text_columns": self.columns.names.text_columns} if self.columns else {})


@contextlib.contextmanager
def open_data(
    lake: Warehouse,
    data: Data,
    *,
    model_columns: dict[str, Any] | None = None,
    needs_labels: bool = True,
    **options: Any,
) -> Iterator[Dataset]:
    """`options` are those of `CatalogOptions`. Files make a data set that is named by their absolute paths.

    `model_columns` are the `Dataset.remembered_columns` of the model that will read the rows. A job that only
    predicts passes `needs_labels=False`.
    """
    sources, model = as_paths(data), ColumnNames(**(model_columns or {}))
    reading = CatalogOptions(**options, remembered=model, needs_labels=needs_labels)
    if len(sources) == 1 and not means_files(lake, sources[0]):
        yield _open_stored(lake, sources[0], reading)
        return
    if not needs_labels:
        reading = replace(
            reading, remembered=_for_predicting(model, DatasetColumns.load(lake, _name_of(lake, sources)))
        )
    with _open_files(lake, sources, reading) as dataset:
        yield dataset


@contextlib.contextmanager
def open_training_data(lake: Warehouse, name: str, model_columns: dict[str, Any] | None) -> Iterator[Dataset]:
    """The data set that a model trained on. If a job has since read its files by another text, they are reread."""
    dataset, model = Dataset.stored(lake, name), ColumnNames(**(model_columns or {}))
    stored = dataset.columns
    if not stored or not stored.left_unread(model):
        yield dataset
    elif stored.sources and _name_of(lake, stored.sources) == name:
        reading = CatalogOptions(remembered=replace(stored.names, text_columns=model.text_columns), needs_labels=False)
        with _open_files(lake, stored.sources, reading) as dataset:
            yield dataset
    else:
        raise stored.wrong_text(name, model)


def _for_predicting(model: ColumnNames, stored: DatasetColumns | None) -> ColumnNames:
    """A model may have trained on these very files, so their labels, ids and families stay as they were read."""
    if stored and stored.names.width in (None, model.width):
        return replace(stored.names, text_columns=model.text_columns)
    return replace(model, group_column=None)


def _open_stored(lake: Warehouse, name: str, reading: CatalogOptions) -> Dataset:
    dataset = Dataset.stored(lake, name)
    if not dataset.files:
        known = lake.slice(ITEMS).values_of("dataset")
        listed = f" Its data sets: {', '.join(known[:20])}." if known else ""
        raise TaxolakeError(f"{name} is neither a file nor a data set of the warehouse.{listed}")
    if reading.named_columns or reading.taxonomy:
        raise TaxolakeError(f"The data set {name!r} is already read: give column and taxonomy options to `ingest`.")
    if dataset.columns:
        dataset.columns.require_text_of(reading.remembered, name)
    lake.expect_python_tasks()
    return dataset


@contextlib.contextmanager
def _open_files(lake: Warehouse, sources: list[str], reading: CatalogOptions) -> Iterator[Dataset]:
    name, places = _name_of(lake, sources), [lake.locate(source).folder for source in sources]
    with lake.scratch() as scratch:
        with ThreadPoolExecutor(1) as background:
            sizes = [place.filesystem.get_file_info(place.path).size for place in places]
            if all(sizes) and sum(sizes) > LONG_READ_BYTES:
                background.submit(lake.expect_python_tasks)  # if it fails, so does the call below
            ingested = store_catalog(lake, sources, name, reading, scratch)
        lake.expect_python_tasks()
        yield Dataset(lake, name, ingested.files, ingested.columns, ingested)


def _name_of(lake: Warehouse, sources: list[str]) -> str:
    name = ",".join(lake.locate(source).folder.address for source in sources)
    return name if len(name) <= MAX_NAME_LENGTH else f"{name[:200]}...{hashlib.sha256(name.encode()).hexdigest()[:16]}"


def means_files(lake: Warehouse, name: str) -> bool:
    """A path wins over a data set's name, except for a bare name that merely matches a folder."""
    place = lake.locate(name).folder
    kind = place.filesystem.get_file_info(place.path).type
    if kind == fs.FileType.Directory and "/" not in name:
        return not lake.slice(ITEMS, dataset=name).files()
    return kind != fs.FileType.NotFound
