"""Ctrl-C, sent as a terminal sends it: to the command's whole process group."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import taxolake
from tests.operations import processes

PROGRAM = Path(sys.executable).with_name("taxolake")


def interrupted(lake, arguments, has_begun):
    """The exit status, and all that the command and its JVM printed."""
    temporary = Path(lake.settings.warehouse, "_temporary")
    temporary.mkdir()
    options = {
        "env": processes.environment(SPARK_SUBMIT_OPTS=processes.QUICK_COMPILER, SPARK_LOCAL_DIRS=temporary),
        "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background shell ignores it
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
    }
    command = [PROGRAM, *arguments, "--warehouse", lake.settings.warehouse, "--set", "spark.cores=1"]
    with processes.started(command, text=True, **options) as process:
        processes.wait_until(lambda: process.poll() is not None or has_begun(process))
        os.killpg(process.pid, signal.SIGINT)
        printed, _ = process.communicate(timeout=processes.PATIENCE)
        processes.wait_until(lambda: not processes.in_session(process))
    return process.returncode, printed


def test_a_job_ends_with_one_line_deletes_its_files_and_is_logged_as_failed(lake, tmp_path):
    def is_reading(_):
        return any(Path(lake.settings.warehouse).glob("items/data-*/*"))

    (catalog := tmp_path / "shop.tsv").write_text("red mug\tMugs\n" * 3_000_000)
    assert interrupted(lake, ["ingest", "catalog", catalog, "--name", "shop"], is_reading) == (130, "Interrupted.\n")
    assert not is_reading(None)
    assert [run["outcome"] for run in taxolake.runs(lake)] == ["failed"]


@pytest.mark.slow
def test_a_command_ends_with_one_line_while_spark_starts(lake):
    assert interrupted(lake, ["sql", "select 1"], lambda process: len(processes.in_session(process)) > 1) == (
        130,
        "Interrupted.\n",
    )


@pytest.mark.slow
def test_a_command_ends_with_one_line_while_tasks_run(lake):
    def has_a_task(_):
        return any(Path(lake.settings.warehouse).glob("_temporary/blockmgr-*/*/*shuffle*"))

    query = "select /*+ repartition(2, id) */ id from range(1000000000000000) where id % 1000000 = 0"
    assert interrupted(lake, ["sql", query], has_a_task) == (130, "Interrupted.\n")
