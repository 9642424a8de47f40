import json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

from taxolake import TaxolakeError
from taxolake.lake.delta_log import SliceChangedError
from taxolake.lake.model_store import ModelContents, ModelStore
from taxolake.lake.shipping import ship
from taxolake.lake.table import LONG, TEXT, Table, array, column

NUMBERS = Table(
    "numbers", "", [column("owner", TEXT, "")], [column("n", LONG, "A number"), column("words", array(TEXT), "")]
)


def numbers(*values):
    return pa.table({"n": values, "words": [["w"]] * len(values)})


def stored(target):
    return sorted(target.scan().to_table()["n"].to_pylist())


def test_names_stay_text_and_spark_reads_what_we_commit(new_lake, tmp_path):
    lake = new_lake(path=tmp_path / "my [data] 100%20 é")
    names = ["a'b", "../x", "007", "a=b/c%20d"]
    for position, name in enumerate(names):
        lake.slice(NUMBERS, owner=name).replace(numbers(-1))
        lake.slice(NUMBERS, owner=name).replace(numbers(position))
    last = lake.slice(NUMBERS, owner=names[-1])
    assert last.replace(last.read().selectExpr("n + 10 as n", "words")) == 1

    whole = lake.spark.read.format("delta").load(last.log.folder.uri)
    assert dict(whole.select("owner", "n").collect()) == dict(zip(names, [0, 1, 2, 13], strict=True))
    assert whole.schema["n"].metadata == {"comment": "A number"}
    assert [entry.name for entry in tmp_path.iterdir()] == ["my [data] 100%20 é"]
    assert lake.slice(NUMBERS, owner="nobody").read().count() == 0


def test_staged_files_are_invisible_until_published_and_publishing_twice_changes_nothing(lake):
    target = lake.slice(NUMBERS, owner="a")
    target.replace(numbers(1))
    target.stage("inputs").write_parquet("0.parquet", numbers(2, 3))
    assert stored(target) == [1]
    for _ in range(2):
        assert target.publish(target.stage("inputs")) == 2
        assert stored(target) == [2, 3]


def test_a_replace_from_stale_rows_is_refused(lake):
    target = lake.slice(NUMBERS, owner="a")
    seen = target.files()
    target.append(numbers(1))
    with pytest.raises(SliceChangedError):
        target.replace(numbers(2), unchanged=seen)
    assert stored(target) == [1]


def test_racing_writers_neither_double_nor_lose_rows(lake):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda n: lake.slice(NUMBERS, owner="replaced").replace(numbers(n)), range(6)))
        list(pool.map(lambda n: lake.slice(NUMBERS, owner="appended").append(numbers(n)), range(12)))
    assert len(stored(lake.slice(NUMBERS, owner="replaced"))) == 1
    assert stored(lake.slice(NUMBERS, owner="appended")) == list(range(12))


def test_a_commit_to_an_append_only_table_gives_that_cause(lake):
    target = lake.slice(NUMBERS, owner="a")
    target.replace(numbers(1))
    target.log.snapshot().alter.set_table_properties({"delta.appendOnly": "true"})
    with pytest.raises(TaxolakeError, match=r"Can't commit to the table numbers: .* is append-only"):
        target.replace(numbers(2))
    assert stored(target) == [1]


NEWER_WRITER = {"protocol": {"minReaderVersion": 1, "minWriterVersion": 7, "writerFeatures": ["icebergCompatV2"]}}


@pytest.mark.parametrize(
    ("commit", "cause"), [(json.dumps(NEWER_WRITER), "Unsupported table features"), ('{"add":', "Truncated record")]
)
def test_a_log_that_cannot_be_continued_gives_its_cause_in_one_line(lake, commit, cause):
    target = lake.slice(NUMBERS, owner="a")
    target.replace(numbers(1))
    Path(target.log.folder.path, "_delta_log", f"{2:020}.json").write_text(commit)
    with pytest.raises(TaxolakeError, match=rf"table numbers: .*{cause}.*\Z"):
        target.replace(numbers(2))


def test_models_saved_at_once_get_distinct_versions_and_come_back_whole(lake, monkeypatch):
    monkeypatch.setattr("taxolake.lake.model_store.PIECE_BYTES", 10)
    store = ModelStore(lake)

    def save(n):
        contents = ModelContents({"n": n}, {"grid": np.arange(12.0).reshape(3, 4).T + n, "none": np.empty((0, 2))})
        return store.save("m", contents, method="linear", trained_on="d", summary={}, live=False)["version"]

    with ThreadPoolExecutor(4) as pool:
        versions = list(pool.map(save, range(4)))
    assert sorted(versions) == [1, 2, 3, 4]
    assert store.find("m")["version"] == 1
    for n, version in enumerate(versions):
        contents = store.load(store.find(f"m@{version}"))
        assert contents.description == {"n": n}
        np.testing.assert_array_equal(contents.arrays["grid"], np.arange(12.0).reshape(3, 4).T + n)
        assert contents.arrays["none"].shape == (0, 2)
    with pytest.raises(TaxolakeError, match="no version 9"):
        store.find("m@9")


def test_shipped_arrays_reach_tasks(lake):
    shipped = ship(lake.spark, {"squares": np.arange(1000) ** 2})
    tasks = lake.spark.sparkContext.parallelize([3, 4], 2)
    assert tasks.map(lambda n: int(shipped.load()["squares"][n])).collect() == [9, 16]


def test_a_table_gains_a_newly_declared_column_and_keeps_its_rows(lake):
    lake.slice(NUMBERS, owner="old").replace(numbers(1))
    wider = replace(NUMBERS, columns=[*NUMBERS.columns, column("note", TEXT, "A remark")])
    assert lake.slice(wider).scan().to_table().to_pylist() == [{"n": 1, "words": ["w"], "note": None}]

    def write(owner):
        lake.slice(wider, owner=owner).replace(numbers(2).append_column("note", [[owner]]))

    with ThreadPoolExecutor(4) as jobs:
        list(jobs.map(write, "abcd"))
    whole = lake.spark.read.format("delta").load(lake.slice(wider).log.folder.uri)
    assert dict(whole.select("owner", "note").collect()) == {"old": None, **{owner: owner for owner in "abcd"}}
    assert whole.schema["note"].metadata == {"comment": "A remark"}
