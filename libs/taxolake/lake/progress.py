"""The progress display, on standard error: a live bar on a terminal, plain lines in a log."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from pyspark.sql import SparkSession
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

LOG_EVERY_SECONDS = 30
console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)


@contextlib.contextmanager
def show_step(description: str, running_spark: Callable[[], SparkSession | None]) -> Iterator[None]:
    started, finished = time.monotonic(), threading.Event()
    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    bar = Progress(*columns, TimeElapsedColumn(), console=console, transient=True, disable=not console.is_terminal)
    task = bar.add_task(description, total=None)

    def watch() -> None:
        while not finished.wait(0.5 if console.is_terminal else LOG_EVERY_SECONDS):
            done, total = _tasks(running_spark())
            bar.update(task, completed=done, total=total or None)
            if total and not console.is_terminal:
                console.print(f"{description}: {done} of {total} tasks")

    watcher = threading.Thread(target=watch, daemon=True)
    with bar if console.is_terminal else contextlib.nullcontext():
        watcher.start()
        try:
            yield
        finally:
            finished.set()
            watcher.join()
    console.print(f"{description} ({time.monotonic() - started:.1f} s)", style="dim")


def _tasks(spark: SparkSession | None) -> tuple[int, int]:
    if spark is None:
        return 0, 0
    tracker = spark.sparkContext.statusTracker()
    stages = [stage for stage in map(tracker.getStageInfo, tracker.getActiveStageIds()) if stage]
    return sum(stage.numCompletedTasks for stage in stages), sum(stage.numTasks for stage in stages)
