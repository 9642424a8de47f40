"""Java's class-data sharing for local Spark: an archive of parsed classes, which later JVMs map instead of loading.

Making it takes half a minute, so the first process that misses it leaves that to another, at low priority.
"""

import atexit
import contextlib
import hashlib
import os
import subprocess
import sys
import tempfile
from datetime import date
from pathlib import Path

KEPT_ARCHIVES = 3


def java_options(cache: Path, java: str, class_path: list[Path]) -> list[str]:
    """An archive fits one Java and one class path. The JVM checks that too, and runs without one that doesn't."""
    files = [(file.resolve(), file.stat().st_mtime_ns) for file in [Path(java), *class_path]]
    archive = cache / f"classes-{hashlib.sha256(repr(files).encode()).hexdigest()[:16]}.jsa"
    if archive.exists():
        return [f"-XX:SharedArchiveFile={archive}"]
    atexit.register(_start_making, archive)
    return []


def _start_making(archive: Path) -> None:
    with contextlib.suppress(OSError):  # a read-only cache, or another process has tried today
        archive.with_suffix(f".{date.today()}").touch(exist_ok=False)
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        subprocess.Popen([sys.executable, "-P", "-m", __name__, archive], cwd=archive.parent, **streams)  # type: ignore[call-overload]


def make(archive: Path) -> None:
    """Needs a process of its own, whose JVM writes the classes that it used as it exits."""
    with tempfile.TemporaryDirectory(dir=archive.parent) as folder:
        jvm = _rehearse(partial := Path(folder, archive.name), archive.parent)
        assert jvm.stdin
        jvm.stdin.close()
        if jvm.wait() == 0:
            partial.replace(archive)
    for old in sorted(archive.parent.glob("classes-*.jsa"), key=os.path.getmtime)[:-KEPT_ARCHIVES]:
        for file in archive.parent.glob(f"{old.stem}.*"):
            file.unlink()


def _rehearse(partial: Path, cache: Path) -> subprocess.Popen[bytes]:
    """Use the parts of Spark that the jobs use."""
    from taxolake.lake.warehouse import Warehouse

    spark = {"master": "local[1]", "driver_memory_mb": 1024, "jar_cache": cache, "share_classes": False}
    spark["properties"] = {"spark.driver.defaultJavaOptions": f'"-XX:ArchiveClassesAtExit={partial}"'}
    lake = Warehouse(folder := partial.parent, settings={"spark": spark}, progress=False)
    rows = lake.spark.range(100).selectExpr("id", "lower(string(id % 7)) as text", "array(string(id)) as labels")
    rows.write.format("delta").save(f"{folder}/table")
    rows = lake.spark.read.format("delta").load(f"{folder}/table").where("text rlike '.'")
    counts = rows.selectExpr("explode(labels) as text").groupBy("text").count()
    ranked = rows.join(counts, "text", "left").selectExpr("*", "rank() over (partition by text order by id) as rank")
    lake.collect(ranked.repartition(2, "id").mapInArrow(lambda batches: batches, ranked.schema).orderBy("id"))
    context = lake.spark.sparkContext
    context.parallelize([0]).map(str).collect()
    context.stop()
    return context._gateway.proc  # type: ignore[union-attr]


if __name__ == "__main__":
    os.nice(19)
    make(Path(sys.argv[1]))
