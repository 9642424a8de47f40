"""Killed drivers, racing jobs and a full disk. test_cluster.py kills executors."""

import contextlib
import json
import shutil
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyspark import TaskContext

import taxolake
from taxolake.classify.scoring import write_in_tasks
from taxolake.lake.delta_log import DeltaLog
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.catalog import ITEMS, PREDICTIONS
from taxolake.lake.tables.operations import RUNS
from tests.operations import processes
from tests.operations.samples import rows, scatter, unused_files, write_catalog

pytestmark = pytest.mark.slow

SABOTEURS = Path(__file__).with_name("saboteurs")
TABLES = {table.name: table for table in ALL_TABLES if table is not RUNS}


@pytest.fixture(scope="module")
def stocked(new_lake, inputs):
    """A warehouse with a model that is live in version 2, its predictions, and a built graph."""
    lake = new_lake()
    taxolake.ingest_catalog(lake, inputs / "test.csv", name="shop")
    for seed in 0, 3:
        taxolake.train(lake.with_settings({"seed": seed}), "shop", model="shop", promote=True)
    taxolake.predict(lake, "shop", model="shop")
    scatter(lake.slice(PREDICTIONS, dataset="shop", model="shop"))
    taxolake.ingest_isa(lake, inputs / "pairs.tsv", name="web", format="pairs")
    taxolake.build_graph(lake, "web")
    return lake


@pytest.fixture
def copy(new_lake, stocked, tmp_path):
    return lambda name="warehouse": new_lake(path=shutil.copytree(stocked.settings.warehouse, tmp_path / name))


def contents(lake, tables=TABLES):
    return {name: rows(lake, TABLES[name], without={"artifact", "created_at", "summary"}) for name in tables}


def hindered(lake, moment, table, arguments, folder):
    variables = processes.environment(
        TAXOLAKE_WAREHOUSE=lake.settings.warehouse, SPARK_SUBMIT_OPTS=processes.QUICK_COMPILER
    )
    command = [sys.executable, SABOTEURS / "driver.py", moment, table, *arguments]
    return processes.started(command, env=variables, cwd=folder, stdin=subprocess.DEVNULL)


KILLS = {
    "files that the driver writes": ("writing", "items", "ingest catalog ./other.csv --name shop"),
    "files that Spark writes": ("writing", "predictions", "predict shop --model shop --top-k 2"),
    "shards that tasks stage": ("committing", "isa_tuples", "ingest isa ./other.tsv --name web --format pairs"),
    "rows that join earlier ones": ("committing", "term_features", "graph features web"),
    "a model version": ("committing", "models", "train shop --model shop --promote"),
    "a rollback, between its two tables": ("committing", "predictions", "rollback shop"),
    "a graph, between its tables": ("committing", "terms", "graph build web --min-frequency 20"),
    "a compaction": ("committing", "predictions", "maintain"),
}


@pytest.mark.parametrize(("moment", "table", "command"), KILLS.values(), ids=KILLS)
def test_a_killed_driver_leaves_the_old_rows_and_a_rerun_completes(copy, cli, tmp_path, moment, table, command):
    write_catalog(tmp_path / "other.csv", 500, seed=3, ids=False)
    (tmp_path / "other.tsv").write_text("cat\tanimal\t5\ndog\tanimal\t7\n")
    lake, undisturbed = copy(), copy("undisturbed")
    arguments, before = [word.replace("./", f"{tmp_path}/") for word in command.split()], contents(lake, [table])
    with hindered(lake, moment, table, arguments, tmp_path) as driver:
        assert driver.wait(processes.PATIENCE) == -signal.SIGKILL
        processes.wait_until(lambda: not processes.in_session(driver))  # its JVM goes with it
    assert contents(lake, [table]) == before
    assert taxolake.runs(lake)[0]["outcome"] == "unfinished"
    if table == "terms":
        assert "not built yet" in cli(lake, "graph", "query", "web", "jaguar", fails=True)

    for warehouse in lake, undisturbed:
        cli(warehouse, *arguments)
    taxolake.maintain(lake, retain_hours=0, force=True)
    assert contents(lake) == contents(undisturbed)
    assert not unused_files(lake)


def test_two_trainings_of_one_model_make_two_whole_versions(copy, tmp_path):
    lake = copy()
    with contextlib.ExitStack() as stack:
        commands = (f"train shop --model shop --promote --set seed={seed}".split() for seed in (1, 2))
        drivers = [stack.enter_context(hindered(lake, "meeting", "models", command, tmp_path)) for command in commands]
        processes.wait_until(
            lambda: any(driver.poll() for driver in drivers) or None not in map(subprocess.Popen.poll, drivers)
        )
        assert [driver.poll() for driver in drivers] == [0, 0]
    assert [(row["version"], row["live"]) for row in taxolake.models(lake)] == [(n, n == 4) for n in (1, 2, 3, 4)]
    reported = {run["result"]["version"]: run["settings"]["seed"] for run in taxolake.runs(lake, job="train", limit=2)}
    stored = {
        row["version"]: json.loads(row["summary"])["settings"].get("seed") for row in rows(lake, TABLES["models"])
    }
    assert reported == {3: stored[3], 4: stored[4]} and {stored[3], stored[4]} == {1, 2}
    assert all(taxolake.evaluate(lake, "shop", model=f"shop@{version}")["accuracy"] > 0.8 for version in (3, 4))


def at_once(monkeypatch, table, *jobs):
    """Runs the jobs in threads, and holds their first commits to the table back until all have come as far."""
    barrier, met, commit = threading.Barrier(len(jobs), timeout=processes.PATIENCE), threading.Event(), DeltaLog.commit

    def held_back(log, *arguments, **options):
        if log.table is table and not met.is_set():
            barrier.wait()
            met.set()
        return commit(log, *arguments, **options)

    monkeypatch.setattr(DeltaLog, "commit", held_back)
    with ThreadPoolExecutor(len(jobs)) as pool:
        futures = [pool.submit(job) for job in jobs]
        for future in futures:
            future.add_done_callback(lambda _: met.is_set() or barrier.abort())
    return futures


def test_two_predictions_of_one_data_set_leave_the_rows_of_one(copy, monkeypatch):
    lake = copy()
    jobs = (lambda k=k: taxolake.predict(lake, "shop", model="shop", top_k=k) for k in (2, 3))
    assert [future.result()["rows"] for future in at_once(monkeypatch, PREDICTIONS, *jobs)] == [300, 300]
    published = rows(lake, PREDICTIONS)
    assert len(published) == len({row["id"] for row in published}) == 300
    assert {row["top_k"] for row in published} in ({2}, {3})


def test_two_appends_at_once_both_arrive(lake, monkeypatch, tmp_path):
    files = [write_catalog(tmp_path / f"{seed}.csv", 50, seed) for seed in range(3)]
    taxolake.ingest_catalog(lake, files[0], name="shop")
    jobs = [lambda file=file: taxolake.ingest_catalog(lake, file, name="shop", append=True) for file in files[1:]]
    assert sorted(future.result()["rows"] for future in at_once(monkeypatch, ITEMS, *jobs)) == [100, 150]
    assert sorted(row["position"] for row in rows(lake, ITEMS)) == list(range(150))
    assert len({row["id"] for row in rows(lake, ITEMS)}) == 150


def test_the_short_file_of_a_killed_attempt_does_not_count(stocked, tmp_path):
    folder, started, killed = stocked.locate(tmp_path / "files").folder, tmp_path / "started", tmp_path / "killed"

    def cut_short_once(batches):
        """A killed attempt sees its input end early, and finishes its file."""
        if started.exists():
            yield from batches
            return
        yield list(batches)[0].slice(0, 7)  # noqa: RUF015 (a task must read all its input)
        started.with_suffix(".new").write_text(str(TaskContext.get().taskAttemptId()))
        started.with_suffix(".new").rename(started)
        while not killed.exists():
            time.sleep(0.01)

    with ThreadPoolExecutor(1) as pool:
        published = stocked.slice(PREDICTIONS).read().coalesce(1)
        names = pool.submit(write_in_tasks, published, folder, prepare=cut_short_once)
        processes.wait_until(lambda: started.exists() or names.done())
        stocked.spark.sparkContext._jsc.sc().killTaskAttempt(int(started.read_text()), False, "as by speculation")
        killed.touch()
    sizes = {entry.base_name: pq.read_metadata(entry.path).num_rows for entry in folder.list(".parquet")}
    assert sorted(sizes.values()) == [7, 300]
    assert [sizes[name] for name in names.result()] == [300]


def test_a_full_disk_is_named_and_publishes_all_or_nothing(inputs, tmp_path):
    # A small file system that only this command sees, and that ends with it.
    mount = 'mount -t tmpfs -o size=64m tmpfs "$0" && exec "$@"'
    with_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or processes.run([*with_disk, "true"]).returncode:
        pytest.skip("needs Linux with user namespaces, to mount a small disk")
    command = [*with_disk, sys.executable, SABOTEURS / "full_disk.py", tmp_path, inputs]
    jobs = json.loads(
        processes.output_of(command, env=processes.environment(SPARK_SUBMIT_OPTS=processes.QUICK_COMPILER))
    )
    tuples = len((inputs / "pairs.tsv").read_text().splitlines())
    changes = {"ingest catalog": (300, 1500), "train": (False, True), "predict": (0, 1500), "ingest isa": (0, tuples)}
    for name, (before, after) in changes.items():
        *failures, success = jobs[name]
        assert failures and all(error.startswith("The disk is full") for error, _ in failures), jobs
        # The last write of all is the run's own row: a job may fail there, with its rows published whole.
        assert {state for _, state in failures} <= {before, after}, jobs
        assert success == [None, after], jobs


def test_training_data_may_be_larger_than_the_drivers_result_limit(lake, tmp_path):
    catalog = write_catalog(tmp_path / "catalog.csv", 12_000, ids=False)
    assert catalog.stat().st_size > 4 * 2**17
    arguments = catalog, "--model", "shop", "--warehouse", lake.settings.warehouse, "--json"
    command = processes.spark_submit("train.py", *arguments, properties={"spark.driver.maxResultSize": 2**17})
    assert json.loads(processes.output_of(command, cwd=tmp_path))["labelled_rows"] == 12_000
    assert taxolake.evaluate(lake, catalog, model="shop")["accuracy"] > 0.8
