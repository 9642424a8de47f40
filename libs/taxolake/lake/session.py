"""Starting Spark: sized to this machine, or with the cluster's own settings under spark-submit."""

import contextlib
import functools
import os
import re
import shutil
import signal
import sys
import threading
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import joblib
import psutil
import pyspark
from py4j.protocol import Py4JError, Py4JJavaError
from pyspark import SparkConf, SparkContext
from pyspark.errors import PySparkException
from pyspark.find_spark_home import _find_spark_home
from pyspark.sql import DataFrame, SparkSession

from taxolake.errors import TaxolakeError
from taxolake.lake import class_archive, jars
from taxolake.lake.folder import Folder
from taxolake.settings.runtime import SparkSettings

# Each applies only where the user or the cluster has not set it.
DEFAULTS = {
    "spark.app.name": "taxolake",
    "spark.sql.extensions": "io.delta.sql.DeltaSparkSessionExtension",
    "spark.sql.catalog.spark_catalog": "org.apache.spark.sql.delta.catalog.DeltaCatalog",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    "spark.sql.execution.arrow.pyspark.enabled": "true",
    # Rows cost far more to score than to read, so even a small file is worth sharing among the cores.
    "spark.sql.files.openCostInBytes": "131072",
    # Spark sets a variable for this in DataFrames' tasks alone, and then keeps a second set of Python workers for RDDs.
    "spark.sql.execution.pyspark.udf.simplifiedTraceback.enabled": "false",
    "spark.ui.showConsoleProgress": "false",
    "spark.databricks.delta.snapshotPartitions": "1",
    # Jobs plan their tasks by the cores that they see. A standalone cluster would otherwise start with none.
    "spark.scheduler.minRegisteredResourcesRatio": "0.8",
}
WORKER_DAEMON = "taxolake.lake.worker_daemon"
CANCEL_SECONDS = 2
JAVA_OPTIONS = (
    "-XX:+UseParallelGC",
    "-XX:-UsePerfData",
    # The JVM's own warnings would land in standard output, among the results.
    "-Xlog:disable",
    "-XX:+DisplayVMOutputToStderr",
    # The optimising compiler takes a core from the job. With these thresholds it leaves Spark's planning code alone.
    "-XX:Tier3InvocationThreshold=1000",
    "-XX:Tier4InvocationThreshold=100000",
    "-XX:Tier4MinInvocationThreshold=20000",
    "-XX:Tier4CompileThreshold=200000",
    "-XX:Tier4BackEdgeThreshold=400000",
)


def is_submitted() -> bool:
    """Whether spark-submit started this process, and with it the JVM."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def submitted_properties() -> dict[str, str]:
    """The Spark properties that were fixed before our code ran."""
    if running := SparkContext._active_spark_context:
        return dict(running.getConf().getAll())
    if not is_submitted():
        return {}
    SparkContext._ensure_initialized()
    return dict(SparkConf().getAll())


def start_spark(settings: SparkSettings, *, metastore: bool = False) -> SparkSession:
    """The process's one session: the running one if there is one, else a new one, with Hive's `metastore` if asked."""
    if SparkContext._active_spark_context:
        return SparkSession.builder.getOrCreate()
    chosen = {key: str(value) for key, value in settings.properties.items()} | submitted_properties()
    if not is_submitted():
        chosen = _launch_properties(settings) | chosen
    if metastore:
        chosen.setdefault("spark.sql.catalogImplementation", "hive")
    if "spark.pyspark.python" in chosen:  # only spark-submit reads the property
        os.environ["PYSPARK_PYTHON"] = chosen["spark.pyspark.python"]
    if is_local(chosen["spark.master"]):
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)
        os.environ.setdefault("SPARK_LOCAL_IP", "127.0.0.1")
        chosen = _local_properties(chosen["spark.master"]) | chosen
        if not is_submitted() and os.environ["PYSPARK_PYTHON"] == sys.executable and ".zip" not in pyspark.__file__:
            chosen.setdefault("spark.python.daemon.module", WORKER_DAEMON)
    on_interrupt = signal.getsignal(signal.SIGINT)
    try:
        context = SparkContext(conf=SparkConf().setAll(list((DEFAULTS | chosen).items())))
    except (PySparkException, Py4JJavaError) as error:
        cause = error.java_exception.getMessage() if isinstance(error, Py4JJavaError) else error
        raise TaxolakeError(f"Spark did not start (it needs Java 17, on PATH or in JAVA_HOME): {cause}") from error
    _cancel_jobs_on_interrupt(context, on_interrupt)
    load_library(context, jars.DELTA, settings)
    return SparkSession.builder.getOrCreate()


def _cancel_jobs_on_interrupt(context: SparkContext, handler: Any) -> None:
    """Replace PySpark's handler of Ctrl-C with one that ends in `handler`, which it had displaced.

    PySpark's cancels jobs over the connection that the interrupted call is reading, and so ends in a network error.
    """

    def cancel() -> None:
        with contextlib.suppress(Exception):  # the JVM may have had the signal too
            context.cancelAllJobs()

    def interrupt(number: int, frame: object) -> None:
        canceller = threading.Thread(target=cancel, daemon=True)  # a thread has a connection of its own
        canceller.start()
        canceller.join(CANCEL_SECONDS)
        handler(number, frame)

    if handler is not None and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGINT, interrupt if callable(handler) else handler)


def private_copy(session: SparkSession, properties: Mapping[str, str]) -> SparkSession:
    """A session with the same settings, functions and views, and these properties. What changes in it stays in it."""
    copy = SparkSession(session.sparkContext, session._jsparkSession.cloneSession())
    for name, value in properties.items():
        copy.conf.set(name, value)
    return copy


def in_session(rows: DataFrame, session: SparkSession) -> DataFrame:
    """The same rows as a DataFrame of another session. Names in its plan keep the meaning that they had."""
    jvm: Any = session.sparkContext._jvm
    return DataFrame(jvm.org.apache.spark.sql.Dataset.ofRows(session._jsparkSession, rows._jdf.logicalPlan()), session)


@functools.cache
def start_daemon(context: SparkContext) -> None:
    """Let our daemon import its libraries in the background, and not while the first task waits."""

    def run_empty_task() -> None:
        with contextlib.suppress(Py4JError):  # the job's own tasks will say what is wrong
            context.parallelize([], 1).count()

    if context.getConf().get("spark.python.daemon.module") == WORKER_DAEMON:
        threading.Thread(target=run_empty_task).start()


def load_library(context: SparkContext, library: jars.Library, settings: SparkSettings) -> None:
    """Put a library on the running driver and its executors, unless the cluster already has it."""
    jvm: Any = context._jvm
    loader = jvm.Thread.currentThread().getContextClassLoader()
    if loader.getResource(library.probe.replace(".", "/") + ".class") is None:
        for jar in jars.fetch(library, settings):
            loader.addURL(jvm.java.io.File(str(jar)).toURI().toURL())
            context._jsc.addJar(jar.as_uri())


def require_shared(session: SparkSession, scratch: Folder) -> None:
    """Refuse a folder that only the driver sees: executors would write rows to their own disks, and lose them."""
    if scratch.scheme != "file" or is_local(session.sparkContext.master):
        return
    probe, tasks = scratch / uuid.uuid4().hex, session.sparkContext.defaultParallelism
    probe.filesystem.create_dir(probe.path)
    try:
        seen = session.sparkContext.parallelize([probe.path] * tasks, tasks).map(os.path.isdir).collect()
    finally:
        probe.delete()
    if not all(seen):
        raise TaxolakeError(
            f"The cluster's executors can't see the warehouse {scratch.parent.path}. "
            "Give --warehouse an s3a:// URI, or a folder that every machine mounts at the same path."
        )


def is_local(master: str | None) -> bool:
    return bool(re.match(r"local(\[|$)", master or ""))


def _find_java() -> str:
    home = os.environ.get("JAVA_HOME")
    if not (java := shutil.which("java", path=os.path.join(home, "bin") if home else None)):
        raise TaxolakeError(
            "Java was not found: install Java 17 (such as `apt install openjdk-17-jre-headless` or "
            "`brew install openjdk@17`), or point JAVA_HOME at it."
        )
    return java


def _memory_mb() -> int:
    """The machine's memory, or the container's limit where that is lower."""
    limit = Path("/sys/fs/cgroup/memory.max")
    allowed = limit.read_text().strip() if limit.exists() else "max"
    return min(psutil.virtual_memory().total, int(allowed) if allowed.isdigit() else sys.maxsize) // 2**20


def _launch_properties(settings: SparkSettings) -> dict[str, str]:
    """What must be known before the JVM starts."""
    memory = _memory_mb()
    heap = settings.driver_memory_mb or max(1024, memory // 4)
    cores = settings.cores or max(1, min(joblib.cpu_count(), (memory - heap) // settings.task_memory_mb))
    java, delta, options = _find_java(), jars.fetch(jars.DELTA, settings), list(JAVA_OPTIONS)
    options.append(f"-XX:MaxNewSize={min(heap // 3, 256 * cores)}m")  # else garbage fills a third of the heap
    if settings.share_classes:
        class_path = [*delta, *Path(_find_spark_home(), "jars").glob("spark-core*")]
        options += class_archive.java_options(delta[0].parent, java, class_path)
    if not os.environ.get("TAXOLAKE_DEBUG"):
        options.append(f"-Dlog4j2.configurationFile={Path(__file__).with_name('quiet-log4j2.properties').as_uri()}")
    return {
        "spark.master": settings.master or f"local[{cores}]",
        "spark.driver.memory": f"{heap}m",
        "spark.driver.extraJavaOptions": " ".join(map(_quoted, options)),
        "spark.driver.extraClassPath": os.pathsep.join(map(str, delta)),
    }


def _quoted(option: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", option) + '"'


def _local_properties(master: str) -> dict[str, str]:
    named = re.search(r"\d+", master)
    cores = int(named[0]) if named else joblib.cpu_count()
    return {
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.sql.shuffle.partitions": str(2 * cores),
    }
