"""docs/sql.md, run as it stands: its queries, `register` with plain spark-sql, delta-rs and DuckDB."""

import csv
import io
import re
import sys
from pathlib import Path

import duckdb
import pytest
from deltalake import DeltaTable
from typer.testing import CliRunner

import taxolake
from taxolake.cli import build_app
from taxolake.lake.tables import ALL_TABLES
from tests.operations import processes
from tests.operations.samples import in_order, rows

pytestmark = pytest.mark.slow

PAGE = (processes.ROOT / "docs" / "sql.md").read_text(encoding="utf-8")


def examples(language):
    return re.findall(rf"```{language}\n(.*?)```", PAGE, re.DOTALL)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("readers") / "my shop's data"


@pytest.fixture(scope="module")
def lake(new_lake, folder):
    lake = new_lake(path=folder / "warehouse")
    taxolake.demo(lake, folder / "report.html")
    taxolake.featurize(lake, "demo-new-products", kinds=["bag-of-words", "word2vec"])
    return lake


@pytest.mark.parametrize("query", examples("sql"), ids=lambda query: query[7:40])
def test_each_query_of_the_page_finds_rows(lake, cli, query):
    assert cli(lake, "sql", query)


def test_a_query_prints_as_a_table_as_csv_and_as_json(lake, cli):
    query = "SELECT id, text FROM predictions ORDER BY position LIMIT 3"
    expected = cli(lake, "sql", query)
    table, sheet = (
        CliRunner().invoke(build_app(), ["sql", query, "--format", form, "--warehouse", lake.settings.warehouse]).stdout
        for form in ("table", "csv")
    )
    assert list(csv.DictReader(io.StringIO(sheet.removeprefix("\ufeff")))) == expected
    assert len(expected) == 3 and all(row["text"] in table for row in expected)


def test_plain_spark_sql_reads_the_registered_tables_and_another_warehouse_cannot_take_their_names(lake, folder):
    options = {"cwd": folder, "env": processes.environment(SPARK_SUBMIT_OPTS=processes.QUICK_COMPILER)}
    assert processes.output_of(["sh", "-ec", examples("sh")[-1]], **options).split()[-1] == "1000"
    again = """
import taxolake
lake = taxolake.Warehouse("warehouse")
print(taxolake.register(lake)["added"])
lake.spark.range(7).createTempView("items")
taxolake.sql(lake, "SELECT * FROM items, predictions")
print(taxolake.register(lake, "second")["added"], lake.spark.table("items").count())
taxolake.register(taxolake.Warehouse("other"))
"""
    done = processes.run([sys.executable, "-c", again], **options)
    assert done.stdout == f"0\n{len(ALL_TABLES)} 7\n"
    assert "exists and is not this warehouse's" in done.stderr


def test_register_refuses_a_bad_name_and_a_session_that_would_forget(lake, cli):
    assert "only letters" in cli(lake, "register", "--database", "a`; DROP DATABASE b", fails=True)
    assert "no metastore" in cli(lake, "register", fails=True)


def test_delta_rs_and_duckdb_read_every_column(lake, folder):
    assert processes.output_of([sys.executable, "-c", *examples("python")], cwd=folder) == "1000\n"
    written = [table for table in ALL_TABLES if lake.slice(table).count()]
    assert len(written) >= 15
    for table in written:
        theirs = DeltaTable(Path(lake.slice(table).log.folder.path).as_uri()).to_pyarrow_dataset()
        assert in_order(duckdb.from_arrow(theirs).to_arrow_table().to_pylist()) == rows(lake, table)
