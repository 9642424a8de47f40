"""Broadcasting models and graphs: one copy to each executor, memory-mapped by its Python workers.

`SparkContext.broadcast` would unpickle a private copy in every worker and keep two more in the JVM.
"""

import functools
import os
import uuid
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import joblib
from pyspark import SparkFiles
from pyspark.sql import SparkSession

from taxolake.lake.session import is_local

T = TypeVar("T")


@dataclass(frozen=True)
class Shipped(Generic[T]):
    """A small handle for a task's closure."""

    name: str
    """Among Spark's files or, on one machine, a whole path."""

    def load(self) -> T:
        """The value, loaded once a worker. Its NumPy arrays are copy-on-write views of the shared file."""
        return _load(self.name)


def ship(spark: SparkSession, value: T) -> Shipped[T]:
    name = f"taxolake-{uuid.uuid4().hex}"
    context: Any = spark.sparkContext
    path = os.path.join(context._temp_dir, name)  # Spark deletes this folder when it stops
    joblib.dump(value, path)
    if is_local(context.master):  # `addFile` would copy it, and then compare the copies
        return Shipped(os.path.abspath(path))
    context.addFile(path)
    return Shipped(name)


@functools.lru_cache(maxsize=8)
def _load(name: str) -> Any:
    return joblib.load(name if os.path.isabs(name) else SparkFiles.get(name), mmap_mode="c")
