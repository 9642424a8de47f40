"""Turning what Spark, Delta and the operating system raise into one line for the user."""

import contextlib
import re
from collections.abc import Iterator

from deltalake.exceptions import DeltaError
from py4j.protocol import Py4JError
from pyarrow import ArrowException
from pyspark.errors import PySparkException

from taxolake.errors import TaxolakeError


@contextlib.contextmanager
def plain_errors() -> Iterator[None]:
    try:
        yield
    except (Py4JError, PySparkException, DeltaError, ArrowException, OSError) as error:
        raise TaxolakeError(explain(error)) from error


def explain(error: Exception, context: str = "") -> str:
    """`context` goes before a cause that the storage gives in its own words."""
    text = str(error).strip()
    if ours := re.search(r"^taxolake\.[\w.]+Error: (.*)", text, re.MULTILINE):  # raised inside a task
        return ours[1]
    if re.search("No space left on device|Disk quota exceeded", text):
        return "The disk is full. Nothing was half written: free some space and run the job again."
    if re.search(r"No module named 'taxolake'|Cannot run program \S*python", text):
        return "The executors have no Python with taxolake. Give them the packed environment: see docs/cluster.md."
    if "OutOfMemoryError" in text:
        return "Spark ran out of memory. Raise spark.driver_memory_mb, or the executors' memory on a cluster."
    if isinstance(error, OSError | DeltaError | ArrowException):
        without_backtrace = re.split(r"\n +0: ", text)[0]
        return context + re.sub(r"(\x1b\[\d+m|↳|\n)(\x1b\[\d+m|↳|\s)*", " ", without_backtrace).strip()
    causes = re.findall(r"^(?:Caused by: |: )?(?:[\w$]+\.)*(\w*(?:Error|Exception): .+)", text, re.MULTILINE)
    return f"Spark failed: {causes[-1] if causes else text.partition(chr(10))[0]}"
