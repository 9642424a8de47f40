"""A warehouse: the tables under one folder, the settings, and the Spark session that works on them."""

import contextlib
import os
import re
import uuid
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from pyspark.sql import DataFrame, SparkSession
from pyspark.sql import functions as F
from pyspark.sql.pandas.types import from_arrow_schema
from pyspark.sql.types import StructType

from taxolake.lake import jars
from taxolake.lake.delta_log import DeltaLog
from taxolake.lake.folder import Folder
from taxolake.lake.progress import show_step
from taxolake.lake.session import (
    is_local,
    load_library,
    private_copy,
    require_shared,
    start_daemon,
    start_spark,
    submitted_properties,
)
from taxolake.lake.slice import Slice
from taxolake.lake.storage import Location, locate
from taxolake.lake.table import Table
from taxolake.settings import load_settings

SCRATCH = "_scratch"
STRICT_READING = {"ignoreCorruptFiles": "false", "ignoreMissingFiles": "false"}
"""Whatever the session says: a job that rewrites rows would lose those of a file that Spark passed over."""
_STRICT_PROPERTIES = {f"spark.sql.files.{name}": value for name, value in STRICT_READING.items()}


class Warehouse:
    """What every job takes as its first argument. Spark starts when a job first needs it.

    `config` is a TOML file, and `settings` overrides it by dotted name: `{"linear.passes": 4}`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        config: str | os.PathLike[str] | None = None,
        settings: Mapping[str, Any] | None = None,
        progress: bool = True,
    ) -> None:
        overrides = dict(settings or {}) | ({} if path is None else {"warehouse": os.fspath(path)})
        self.settings = load_settings(config, overrides)
        self.progress = progress
        self.location = self.locate(self.settings.warehouse)

    def with_settings(self, settings: Mapping[str, Any]) -> "Warehouse":
        """The same warehouse, with some settings changed."""
        return Warehouse(settings=self.settings.model_dump(exclude_unset=True) | dict(settings), progress=self.progress)

    def locate(self, place: str | os.PathLike[str]) -> Location:
        """Any path or URI of the user's, with the credentials that the settings, Spark or the environment hold."""
        properties = {key: str(value) for key, value in self.settings.spark.properties.items()}
        return locate(place, properties | submitted_properties())

    @cached_property
    def spark(self) -> SparkSession:
        session = start_spark(self.settings.spark)
        self._load_filesystem(session, self.location)
        require_shared(session, self.location.folder / SCRATCH)
        return session

    @property
    def cores(self) -> int:
        return self.spark.sparkContext.defaultParallelism

    def expect_python_tasks(self) -> None:
        """Start Spark, and get its Python workers ready while the job does something else."""
        start_daemon(self.spark.sparkContext)

    def require(self, library: jars.Library) -> None:
        """Load GraphFrames or Spark NLP, which only some jobs need."""
        load_library(self.spark.sparkContext, library, self.settings.spark)

    def private_session(self) -> SparkSession:
        """A copy of the session that reaches the warehouse and reads strictly, for work that takes no options."""
        return private_copy(self.spark, _STRICT_PROPERTIES | self.location.hadoop_options)

    def slice(self, table: Table, **keys: Any) -> Slice:
        """To write, name every key of the table. To read, some or none will do."""
        return Slice(self, DeltaLog(self.location, table), keys)

    def step(self, description: str) -> contextlib.AbstractContextManager[None]:
        """Show what the job is doing, with the progress of its Spark tasks."""
        if not self.progress:
            return contextlib.nullcontext()
        return show_step(description, lambda: self.__dict__.get("spark"))

    @contextlib.contextmanager
    def scratch(self, parent: Folder | None = None) -> Iterator[Folder]:
        """A temporary folder that the driver and the executors share."""
        folder = (parent or self.location.folder / SCRATCH) / uuid.uuid4().hex
        try:
            yield folder
        finally:
            folder.delete()

    def read_parquet(self, uris: Sequence[str], schema: pa.Schema | StructType) -> DataFrame:
        reader = self.spark.read.schema(schema if isinstance(schema, StructType) else from_arrow_schema(schema))
        return reader.options(**STRICT_READING, **self.location.hadoop_options).parquet(*map(literal_path, uris))

    def read_delta(self, location: Location) -> DataFrame:
        """A Delta table, anywhere. Delta drops the options of strict reading, so it is read in a private session."""
        self._load_filesystem(self.spark, location)
        reader = private_copy(self.spark, _STRICT_PROPERTIES).read.options(**location.hadoop_options)
        return reader.format("delta").load(location.folder.uri)

    def save(self, rows: DataFrame, folder: Folder) -> None:
        """Add Parquet files to a folder. Spark's own `write` would lack the warehouse's S3 settings."""
        rows.write.options(**self.location.hadoop_options).parquet(folder.uri, mode="append")

    def stored(self, rows: DataFrame, scratch: Folder) -> DataFrame:
        """The same rows, computed once. They are valid while the scratch folder lasts."""
        self.save(rows, folder := scratch / uuid.uuid4().hex)
        return self.read_parquet([folder.uri], rows.schema)

    def write_parquet(self, rows: DataFrame, schema: pa.Schema, folder: Folder) -> None:
        columns = [F.col(field.name).cast(field.dataType) for field in from_arrow_schema(schema)]
        self.save(rows.select(columns), folder)

    def frame(self, rows: pa.Table, scratch: Folder) -> DataFrame:
        """Rows of the driver's as a DataFrame, valid while the scratch folder lasts."""
        name = f"{uuid.uuid4().hex}.parquet"
        scratch.write_parquet(name, rows)
        return self.read_parquet([(scratch / name).uri], rows.schema)

    def stream(self, rows: DataFrame) -> Iterator[pa.RecordBatch]:
        """Rows on the driver, in their order and a batch at a time, however many there are."""
        context: Any = self.spark.sparkContext
        # On one machine Spark's own folder will do, so a query needs no right to write to the warehouse.
        with self.scratch(self.locate(context._temp_dir).folder if is_local(context.master) else None) as folder:
            self.save(rows, folder)
            for entry in sorted(folder.list(".parquet"), key=lambda entry: int(entry.base_name.split("-")[1])):
                with folder.open(entry.base_name) as file:
                    yield from pq.ParquetFile(file).iter_batches()

    def collect(self, rows: DataFrame) -> pa.Table:
        """Rows on the driver, for results of bounded size only: counts, categories, capped samples."""
        batches = list(self.stream(rows))
        if batches:
            return pa.Table.from_batches(batches)
        return pa.table({name: [] for name in rows.columns})

    def _load_filesystem(self, session: SparkSession, location: Location) -> None:
        if location.folder.scheme == "s3a":
            load_library(session.sparkContext, jars.S3, self.settings.spark)


def literal_path(uri: str) -> str:
    """Spark's file readers take `*`, `[` and `{` in a path as patterns."""
    return re.sub(r"([\\*?\[\]{}])", r"\\\1", uri)
