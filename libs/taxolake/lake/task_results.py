"""Bringing tasks' large results, such as parts of a model, to the driver one at a time."""

import hashlib
import pickle
import uuid
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

import pyarrow as pa
from pyspark.sql import DataFrame

from taxolake.errors import TaxolakeError
from taxolake.lake.warehouse import Warehouse

T = TypeVar("T")
Task = Callable[[Iterable[pa.RecordBatch]], Iterable[tuple[int, T]]]


def gather(lake: Warehouse, rows: DataFrame, task: Task[T]) -> Iterator[T]:
    """Run `task` on each partition. It yields results, each with a rank; they come back in order of rank.

    Results travel through a scratch file for each task, so `spark.driver.maxResultSize` does not bound them. Only
    their places and checksums go through Spark: a retried task counts once, and a changed file is never unpickled.
    """
    with lake.scratch() as folder:

        def run(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            name, receipts, start = uuid.uuid4().hex, [], 0
            with folder.create(name) as file:
                for rank, result in task(batches):
                    content = pickle.dumps(result, protocol=5)
                    file.write(content)
                    receipts.append((rank, start, len(content), name, hashlib.sha256(content).hexdigest()))
                    start += len(content)
            if receipts:
                yield pa.record_batch(list(zip(*receipts, strict=True)), ["rank", "start", "size", "name", "checksum"])

        receipts = rows.mapInArrow(run, "rank long, start long, size long, name string, checksum string").collect()
        for _, start, size, name, checksum in sorted(receipts):
            with folder.open(name) as file:
                content = file.read_at(size, start)
            if hashlib.sha256(content).hexdigest() != checksum:
                raise TaxolakeError(f"A task's result in {folder.uri} was damaged. Run the job again.")
            yield pickle.loads(content)
