"""Broadcasting models and graphs: one copy to each executor, memory-mapped by its Python workers.

`SparkContext.broadcast` would unpickle a private copy in every worker and keep two more in the JVM.
"""

import functools
import hashlib
import os
import uuid
from dataclasses import dataclass
from pathlib import Path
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
    """The file is named by its content, so a value that is shipped again takes no more room anywhere."""
    context: Any = spark.sparkContext
    partial = Path(context._temp_dir, uuid.uuid4().hex).absolute()  # Spark deletes this folder when it stops
    try:
        joblib.dump(value, partial)
        with partial.open("rb") as file:
            path = partial.with_name(f"taxolake-{hashlib.file_digest(file, 'sha256').hexdigest()}")
        if not path.exists():
            partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
    if is_local(context.master):  # `addFile` would copy it, and then compare the copies
        return Shipped(str(path))
    context.addFile(str(path))  # it adds a path once
    return Shipped(path.name)


@functools.lru_cache(maxsize=8)
def _load(name: str) -> Any:
    return joblib.load(name if os.path.isabs(name) else SparkFiles.get(name), mmap_mode="c")
