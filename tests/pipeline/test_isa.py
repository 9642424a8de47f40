import gzip
from pathlib import Path

import pytest

from taxolake import TaxolakeError, build_graph, ingest_isa, maintain
from taxolake.lake.tables.graph import EDGES, ISA_TUPLES
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.pipeline import isa, isa_shards
from tests.graph.reference import rows_of
from tests.sources.isa_samples import HEADER, dump_row, modification, tar_of


def shard(letter, rows=30):
    return HEADER + b"".join(dump_row(f"{letter}{row}", "b", modification(), modification()) for row in range(rows))


def tuples_of(*letters):
    return sorted(((f"{letter}{row}", "b", 1, ["p1"]) for letter in letters for row in [*range(30)] * 2), key=repr)


def test_the_archive_as_downloaded(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(isa_shards, "WAVE_BYTES", 1)
    inner = {
        "1.tar": tar_of({"ia.csv": shard("a") + b"broken\n", "ib.csv": shard("b")}),
        "2.tar": tar_of({"ic.csv": shard("c")}),
    }
    archive = tmp_path / "tuplesdb.1.tar.gz"
    archive.write_bytes(gzip.compress(tar_of(inner)))
    result = ingest_isa(lake, archive, name="a'b/../x", format="webisadb")
    assert [result[key] for key in ("shards", "rows_read", "rows_stored", "rows_rejected", "tuples")] == [
        3,
        91,
        90,
        1,
        180,
    ]
    assert ingest_isa(lake, archive, name="a'b/../x", format="webisadb") == result | {"resumed_shards": 3}
    assert rows_of(lake, ISA_TUPLES, "a'b/../x") == tuples_of("a", "b", "c")
    (rejected,) = lake.slice(REJECTED_ROWS).scan().to_table().to_pylist()
    assert (rejected["source"], rejected["line"], rejected["raw"]) == (f"{archive}/1.tar/ia.csv", 32, "broken")


def test_a_broken_shard_publishes_nothing_and_mending_it_keeps_the_finished_ones(lake, tmp_path, cli):
    (tmp_path / "a.csv").write_bytes(shard("a"))
    (tmp_path / "notes.txt").write_text("not a shard")
    command = ["ingest", "isa", tmp_path, tmp_path / "a.csv", "--name", "g", "--format", "webisadb"]
    assert cli(lake, *command)["files_passed_over"] == [str(tmp_path / "notes.txt")]
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(shard("b"))[:-20])
    assert f"{tmp_path}/b.csv.gz is truncated" in cli(lake, *command, fails=True)
    assert rows_of(lake, ISA_TUPLES) == tuples_of("a")
    (tmp_path / "b.csv.gz").write_bytes(gzip.compress(shard("b")))
    assert cli(lake, *command)["resumed_shards"] == 1
    assert rows_of(lake, ISA_TUPLES) == tuples_of("a", "b")


def test_a_graph_holds_the_present_rows_of_its_files_also_where_the_driver_relays_them(lake, tmp_path, monkeypatch):
    monkeypatch.setattr(isa, "_executors_reach", lambda lake, file: False)
    for letter in "ab":
        (tmp_path / "shard.csv").write_bytes(shard(letter))
        ingest_isa(lake, tmp_path, name="g", format="webisadb")
        assert rows_of(lake, ISA_TUPLES) == tuples_of(letter)


def test_ingesting_again_after_maintain_changes_no_committed_file(lake, tmp_path):
    def inodes():
        return {file: file.stat().st_ino for file in Path(lake.settings.warehouse).glob("isa_tuples/data-*/*.parquet")}

    (tmp_path / "a.csv").write_bytes(shard("a"))
    ingest_isa(lake, tmp_path, name="g", format="webisadb")
    committed = inodes()
    maintain(lake, retain_hours=0)  # it deletes the shard's file of no rejected rows, so the shard is read again
    assert ingest_isa(lake, tmp_path, name="g", format="webisadb")["resumed_shards"] == 0
    assert committed.items() < inodes().items()
    assert rows_of(lake, ISA_TUPLES) == tuples_of("a")


def test_a_shard_that_two_attempts_finished_counts_once(lake, tmp_path, monkeypatch):
    convert = isa._convert
    monkeypatch.setattr(isa, "_convert", lambda lake, shards, staging: convert(lake, shards * 2, staging))
    (tmp_path / "a.csv").write_bytes(shard("a") + b"broken\n")
    result = ingest_isa(lake, tmp_path, name="g", format="webisadb")
    assert (result["rows_read"], result["rows_rejected"]) == (31, 1)
    assert rows_of(lake, ISA_TUPLES) == tuples_of("a")


def test_too_many_broken_rows_fail_the_job(lake, tmp_path):
    (tmp_path / "pairs").write_text("cat\tanimal\t3\ndog,animal,3\n")
    with pytest.raises(TaxolakeError, match=r"1 of 2 rows are broken.*pairs, line 2"):
        ingest_isa(lake, tmp_path / "pairs", name="g", format="pairs")
    assert rows_of(lake, ISA_TUPLES) == []


def test_missing_and_empty_inputs(lake, tmp_path):
    with pytest.raises(TaxolakeError, match="No such file or folder"):
        ingest_isa(lake, tmp_path / "nothing", name="g", format="pairs")
    with pytest.raises(TaxolakeError, match="Found no tuples"):
        ingest_isa(lake, tmp_path, name="g", format="pairs")


def test_filters_apply_in_order_and_change_without_a_new_ingest(lake, tmp_path):
    rows = [
        dump_row("summed", "x", modification(2.0, "p1;"), modification(1.0, "p2;p5;")),
        dump_row("filtered first", "x", modification(2.0, "p1;"), modification(9.0, "p2;")),
        dump_row("whole ids", "x", modification(9.0, "p11;")),
        dump_row("x", "X", modification(9.0)),
    ]
    (tmp_path / "a.csv").write_bytes(HEADER + b"".join(rows))
    ingest_isa(lake, tmp_path, name="g", format="webisadb")
    build_graph(lake, "g")
    assert rows_of(lake, EDGES) == [("summed", "x", 3)]
    build_graph(lake, "g", patterns="p1,P2", min_frequency=4)
    assert rows_of(lake, EDGES) == [("filtered first", "x", 11)]
    with pytest.raises(TaxolakeError, match="lower --min-frequency"):
        build_graph(lake, "g", patterns="all", min_frequency=12)
    assert rows_of(lake, EDGES) == [("filtered first", "x", 11)]


def test_real_webisadb_rows(lake, shared_data):
    assert ingest_isa(lake, shared_data / "webisadb/tuplesdb.sample.csv", name="g", format="webisadb")["tuples"] == 300
    result = build_graph(lake, "g")
    assert (result["edges"], result["nodes"]) == (25, 47)
