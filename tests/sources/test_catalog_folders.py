"""Catalogs that are folders: partitions, files that hold no rows, and Delta tables above or below."""

import gzip
import json

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from deltalake import DeltaTable, write_deltalake

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.tables.catalog import ITEMS
from tests.catalogs import rows_of

CSV = "title,category\nmug,Home\n"


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (file := tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "data"

    return write


def read(lake, files, **options):
    taxolake.ingest_catalog(lake, files, name="d", **options)
    return {row["text"]: row["labels"] for row in rows_of(lake, ITEMS, dataset="d")}


@pytest.mark.parametrize("format", ["parquet", "csv", "json"])
def test_the_partition_columns_that_spark_writes_are_columns(lake, tmp_path, format):
    rows = [("boot", "Men", "Shoes"), ("pump", "Women", "Shoes"), ("gun", "007", "Toys"), ("odd", None, None)]
    rows.append(("cable", "TV/Video: 100% + a=b", "Cables"))
    values = ", ".join("({})".format(", ".join(f"'{cell}'" if cell else "null" for cell in row)) for row in rows)
    frame = lake.spark.sql(f"SELECT * FROM VALUES {values} AS t(title, level1, level2)").coalesce(1)
    frame.write.partitionBy("level1").save(str(tmp_path / "data"), format, header=True)
    assert read(lake, tmp_path / "data") == {title: [f"{top}>{leaf}"] if top else [] for title, top, leaf in rows}
    assert read(lake, tmp_path / "data" / "level1=Men") == {"boot": ["Men>Shoes"]}
    files = sorted((tmp_path / "data").glob("level1=*en/part-*"))
    assert read(lake, files) == {"boot": ["Men>Shoes"], "pump": ["Women>Shoes"]}


def test_partitions_that_pyarrow_writes(lake, tmp_path):
    rows = pa.table({"title": ["mug"], "level1": ["Café & Bar"], "level2": ["Mugs"]})
    ds.write_dataset(
        rows, tmp_path / "data", format="parquet", partitioning=["level1", "level2"], partitioning_flavor="hive"
    )
    assert read(lake, tmp_path / "data") == {"mug": ["Café & Bar>Mugs"]}


def test_partitions_of_files_without_a_header(lake, folder):
    data = folder({"a/category=Home/part-0.csv": "mug\n", "b/level1=Men/part-0.tsv": "boot\tShoes\n"})
    assert read(lake, data / "a") == read(lake, data / "a", label_columns=["category"]) == {"mug": ["Home"]}
    with pytest.raises(TaxolakeError, match="--label-column"):
        read(lake, data / "b")
    assert read(lake, data / "b", text_columns=["1"], label_columns=["level1", "2"]) == {"boot": ["Men>Shoes"]}


def test_a_folder_above_the_input_gives_no_ids(lake, folder):
    assert len(read(lake, folder({"id=42/a.csv": CSV + "tent,Sport\n"}) / "id=42" / "a.csv")) == 2


def test_files_that_hold_no_rows_are_passed_over_and_listed(lake, folder):
    others = {"README": "About\tus\n", "docs/Readme.md": "# Shop", "logo.png": b"\x89PNG", "about.txt": "Our shop.\n"}
    others |= {"schema.json": json.dumps({"fields": []}, indent=2), "part-00000.json": "", "blank.csv": "\r\n"}
    others |= {"part-00001.json.gz": gzip.compress(b""), "part-00002.parquet": "", "~$a.xlsx": "lock"}
    data = folder(others | {"a.csv": CSV, "more.txt": "tent\tSport\n", "_SUCCESS": "", ".a.csv.crc": "x"})
    result = taxolake.ingest_catalog(lake, data, name="d")
    assert result["files_passed_over"] == sorted(str(data / name) for name in others)
    assert read(lake, data) == {"mug": ["Home"], "tent": ["Sport"]}
    assert read(lake, [data / "README", data / "a.csv", data / "part-00000.json"]) == {"mug": ["Home"]}
    assert read(lake, data / "about.txt") == {"Our shop.": []}


def test_a_folder_of_lists_of_titles_is_read(lake, folder):
    assert read(lake, folder({"a.txt": "mug\n", "part-00000": "tent\n", "README.txt": "Hi\n"})) == {
        "mug": [],
        "tent": [],
    }


def test_a_folder_without_rows_names_what_it_holds(lake, folder):
    with pytest.raises(TaxolakeError, match=r"no rows.*README\.md"):
        read(lake, folder({"README.md": "# Shop"}))


def test_the_files_of_a_delta_table_are_never_read_without_its_log(lake, tmp_path):
    table = tmp_path / "lake" / "shop"
    write_deltalake(table, pa.table({"title": ["mug", "gone"], "category": ["Home"] * 2}), partition_by=["category"])
    DeltaTable(table).delete("title = 'gone'")
    (tmp_path / "link").symlink_to(partition := table / "category=Home")
    for path in (
        table.parent,
        tmp_path / "lake" / ".." / "lake",
        partition,
        next(partition.iterdir()),
        tmp_path / "link",
    ):
        with pytest.raises(TaxolakeError, match=r"Delta table \S*lake/shop,"):
            read(lake, path)
