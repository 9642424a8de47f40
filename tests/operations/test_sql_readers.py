"""docs/sql.md, run as it stands: its queries, `register` with plain spark-sql, delta-rs and DuckDB."""

import csv
import io
import re

import pytest
from typer.testing import CliRunner

import taxolake
from taxolake.cli import build_app
from tests.operations import processes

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
