import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from deltalake import DeltaTable
from deltalake.exceptions import CommitFailedError

import taxolake
from taxolake.lake import maintenance
from taxolake.lake.model_store import ModelContents, ModelStore
from taxolake.lake.run_log import job
from taxolake.lake.tables.catalog import PREDICTIONS, TRAINING_TEXTS
from taxolake.lake.tables.graph import ISA_TUPLES, POLYSEMY
from taxolake.lake.tables.operations import MODEL_ARRAYS, MODELS, RUNS
from tests.operations.samples import rows, scatter, unused_files


def terms(*names):
    return pa.Table.from_pylist([{"term": str(name)} for name in names], POLYSEMY.file_schema)


def stored(target):
    return sorted(target.scan().to_table()["term"].to_pylist())


def age(lake, days):
    for path in Path(lake.settings.warehouse).rglob("*"):
        os.utime(path, (time.time() - days * 86_400,) * 2)


def save(lake):
    contents = ModelContents({}, {"weights": np.arange(5)})
    return ModelStore(lake).save("m", contents, method="linear", trained_on="d", summary={}, live=True)


@pytest.mark.slow
def test_version_1_still_predicts_after_promote_vacuum_and_rollback(lake, cli, inputs):
    taxolake.ingest_catalog(lake, inputs / "test.csv", name="shop")
    taxolake.train(lake, "shop", model="shop")
    taxolake.predict(lake, "shop", model="shop")
    first = rows(lake, PREDICTIONS)
    taxolake.train(lake.with_settings({"seed": 1}), "shop", model="shop", promote=True)
    taxolake.predict(lake, "shop", model="shop")
    assert cli(lake, "maintain", "--retain-hours", 0)["files_deleted"] > 0
    assert not unused_files(lake)
    for log in Path(lake.settings.warehouse).glob("*/_delta_log"):  # Delta's own vacuum must do no harm either
        DeltaTable(log.parent).vacuum(0, dry_run=False, enforce_retention_duration=False, full=True)
    assert taxolake.rollback(lake, "shop")["rows_repaired"] == 300
    assert rows(lake, PREDICTIONS) == first


def test_small_files_are_merged_slice_by_slice_and_spark_reads_the_checkpoint(lake):
    many, few = (lake.slice(POLYSEMY, graph=name) for name in ("a'b/../c", "few"))
    many.replace(terms(*range(30)))
    few.replace(terms("x"))
    scatter(many)
    before, untouched = rows(lake, POLYSEMY), few.files()
    assert taxolake.maintain(lake, dry_run=True)["files_merged"] == len(many.files()) == 10
    assert taxolake.maintain(lake)["files_merged"] == 10
    assert (len(many.files()), few.files(), rows(lake, POLYSEMY)) == (1, untouched, before)
    for commit in (many.log.folder / "_delta_log").list(".json")[:-1]:  # only the checkpoint now has `few`
        os.remove(commit.path)
    counts = taxolake.sql(lake, "SELECT graph, count(*) FROM polysemy GROUP BY graph")
    assert dict(counts.collect()) == {"a'b/../c": 30, "few": 1}


def test_a_job_that_replaces_a_slice_during_its_compaction_wins(lake):
    target = lake.slice(POLYSEMY, graph="g")
    target.replace(terms(*range(30)))
    scatter(target)
    [(_, files)] = maintenance.small_files(lake, POLYSEMY)
    target.replace(terms("new"))
    assert not maintenance.compact(target, files)
    assert stored(target) == ["new"]


def test_a_running_job_keeps_its_staged_files_and_its_one_row_of_runs(lake):
    for _ in range(9):
        job("quick")(lambda lake: {})(lake)

    @job("long")
    def long(lake):
        target = lake.slice(POLYSEMY, graph="g")
        staged = target.write(terms("kept"))
        result = taxolake.maintain(lake, retain_hours=0)
        assert (result["files_merged"], result["unfinished_runs"]) == (9, 1)
        return {"rows": target.publish(staged)}

    assert long(lake) == {"rows": 1}
    logged = [(run["job"], run["outcome"]) for run in taxolake.runs(lake)]
    assert logged == [(name, "succeeded") for name in ["maintain", "long", *["quick"] * 9]]


def test_a_running_ingest_keeps_the_old_shards_that_it_resumes_from(lake):
    staged = lake.slice(ISA_TUPLES, graph="g").stage("key")
    staged.write_parquet("0.parquet", ISA_TUPLES.file_schema.empty_table())
    age(lake, 8)
    assert job("ingest isa")(lambda lake: taxolake.maintain(lake))(lake)["files_deleted"] == 0
    assert taxolake.maintain(lake)["files_deleted"] == 1


def test_the_retention_counts_from_a_files_removal(lake):
    target = lake.slice(POLYSEMY, graph="g")
    target.replace(terms("old"))
    age(lake, 20)
    target.replace(terms("new"))
    assert taxolake.maintain(lake)["files_deleted"] == 0
    assert DeltaTable(target.log.folder.path, version=1).to_pyarrow_dataset().to_table()["term"].to_pylist() == ["old"]
    age(lake, 8)
    taxolake.maintain(lake)
    assert (unused_files(lake), stored(target)) == (set(), ["new"])


def test_what_killed_jobs_left_goes_after_the_retention(lake):
    version = save(lake)
    lake.slice(POLYSEMY, graph="g").write(terms("never published"))
    (lake.location.folder / "_scratch" / "job").write_parquet("0.parquet", terms("scratch"))
    lake.slice(TRAINING_TEXTS, artifact="unnamed").replace(pa.table({"text_hash": [1]}))
    lake.slice(MODEL_ARRAYS, artifact="unnamed").replace(lake.slice(MODEL_ARRAYS).scan().to_table())
    left = unused_files(lake)
    assert taxolake.maintain(lake)["unfinished_models_dropped"] == 0
    age(lake, 8)
    assert taxolake.maintain(lake, dry_run=True)["unfinished_models_dropped"] == 1
    assert len(left) == 2 and unused_files(lake) == left
    assert taxolake.maintain(lake)["unfinished_models_dropped"] == 1
    assert not left & unused_files(lake)
    assert {row["artifact"] for row in rows(lake, MODEL_ARRAYS) + rows(lake, TRAINING_TEXTS)} == {version["artifact"]}
    assert list(ModelStore(lake).load(version).arrays["weights"]) == [0, 1, 2, 3, 4]


def data_files(lake, table):
    return set(Path(lake.slice(table).log.folder.path).glob("data-*/*.parquet"))


def damage(log, kind):
    """For a log with a checkpoint and at least two commits after it."""
    folder = Path(log.folder.path, "_delta_log")
    commits = sorted(folder.glob("*.json"))
    lost = {"only a checkpoint": commits, "only older commits": commits[1:], "a gap": commits[-2:-1]}
    for commit in lost.get(kind, []):
        commit.unlink()
    if kind == "an emptied commit":
        commits[-1].write_text("")
    if kind == "no log":
        shutil.rmtree(folder)


@pytest.mark.parametrize("kind", ["only a checkpoint", "only older commits", "a gap", "an emptied commit", "no log"])
def test_nothing_of_a_table_whose_log_lost_commits_is_deleted_nor_the_models_that_it_may_name(lake, kind):
    log = lake.slice(MODELS).log
    save(lake)
    log.snapshot().create_checkpoint()
    for _ in range(2):
        save(lake)
    damage(log, kind)
    age(lake, 40)
    before = [data_files(lake, table) for table in (MODELS, MODEL_ARRAYS)]
    for _ in range(2):
        result = taxolake.maintain(lake, retain_hours=0, force=True)
        assert (result["damaged_tables"], result["unfinished_models_dropped"]) == (["models"], 0)
    assert [data_files(lake, table) for table in (MODELS, MODEL_ARRAYS)] == before


def test_a_log_with_only_a_checkpoint_is_read_but_not_written(lake):
    target = lake.slice(POLYSEMY, graph="g")
    target.replace(terms("a"))
    target.log.snapshot().create_checkpoint()
    damage(target.log, "only a checkpoint")
    with pytest.raises(taxolake.TaxolakeError, match="polysemy: its log is damaged"):
        target.replace(terms("b"))
    assert stored(target) == ["a"]


def test_files_of_a_lost_log_are_kept_also_after_a_job_starts_a_new_one(lake):
    job("train")(save)(lake)
    before = {table: data_files(lake, table) for table in (MODELS, RUNS)}
    for table in before:
        damage(lake.slice(table).log, "no log")
    for _ in range(2):
        save(lake)
    result = taxolake.maintain(lake, retain_hours=0)
    assert (result["unaccounted_folders"], result["unfinished_models_dropped"]) == (3, 0)
    assert all(files <= data_files(lake, table) for table, files in before.items())
    assert len(data_files(lake, MODELS) - before[MODELS]) == 1  # what the new log itself replaced is gone


def test_a_log_whose_old_commits_have_expired_is_whole(lake):
    target = lake.slice(POLYSEMY, graph="g")
    for name in "abc":
        target.replace(terms(name))
    age(lake, 40)
    taxolake.maintain(lake)
    assert not Path(target.log.folder.path, "_delta_log", f"{0:020}.json").exists()
    target.replace(terms("d"))
    assert taxolake.maintain(lake, retain_hours=0)["damaged_tables"] == []
    assert (unused_files(lake), stored(target)) == (set(), ["d"])


def test_a_slice_that_the_user_optimised_is_still_read_and_replaced(lake):
    target = lake.slice(POLYSEMY, graph="/a b/100%.csv")
    target.replace(terms("a", "b"))
    scatter(target, 2)
    DeltaTable(target.log.folder.path).optimize.compact()
    taxolake.maintain(lake, retain_hours=0)
    assert (len(target.files()), stored(target)) == (1, ["a", "b"])
    target.replace(terms("c"))
    assert stored(target) == ["c"]


def test_a_file_that_cannot_be_removed_is_refused_rather_than_doubled(lake):
    target = lake.slice(POLYSEMY, graph="é")
    target.log.create()
    as_spark_adds = {"path": "graph=é/0.parquet", "partitionValues": {"graph": "é"}, "size": 1}
    action = {"add": as_spark_adds | {"modificationTime": 1, "dataChange": True}}
    Path(target.log.folder.path, "_delta_log", f"{1:020}.json").write_text(json.dumps(action))
    with pytest.raises(taxolake.TaxolakeError, match="RESTORE"):
        target.replace(terms("c"))
    assert len(target.files()) == 1


def test_a_commit_whose_answer_is_lost_is_not_made_twice(lake, monkeypatch):
    commit = DeltaTable.create_write_transaction

    def lose_the_answer(*arguments, **options):
        commit(*arguments, **options)
        raise CommitFailedError("as when a repeated PUT finds its own object")

    monkeypatch.setattr(DeltaTable, "create_write_transaction", lose_the_answer)
    assert save(lake)["version"] == len(ModelStore(lake).versions("m")) == 1


@pytest.mark.parametrize("hours", [-1, "nan", 721])
def test_a_retention_out_of_range_is_refused(lake, cli, hours):
    assert "--retain-hours" in cli(lake, "maintain", f"--retain-hours={hours}", fails=True)
