"""Jobs in a Spark session that has the user's own settings and views."""

from pathlib import Path

import pyarrow as pa
import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.failures import plain_errors
from taxolake.lake.tables.catalog import ITEMS, TRAINING_TEXTS
from tests.catalogs import write_csv
from tests.operations.samples import scatter

LENIENT = "spark.sql.files.ignoreCorruptFiles", "spark.sql.files.ignoreMissingFiles"
DAMAGES = {
    "truncated": lambda file: file.write_bytes(file.read_bytes()[:-20]),
    "emptied": lambda file: file.write_bytes(b""),
    "deleted": Path.unlink,
}


@pytest.fixture
def lenient(lake):
    for name in LENIENT:
        lake.spark.conf.set(name, "true")
    yield
    left = [lake.spark.conf.get(name) for name in LENIENT]
    for name in LENIENT:
        lake.spark.conf.unset(name)
    assert left == ["true", "true"]


@pytest.fixture
def hashes(lake):
    target = lake.slice(TRAINING_TEXTS, artifact="a")
    target.replace(pa.table({"text_hash": range(30)}))
    scatter(target)
    return target


def first_file(target):
    return Path(target.log.folder.path, target.files()[0].path)


@pytest.mark.usefixtures("lenient")
class TestInASessionThatIgnoresBadFiles:
    @pytest.mark.parametrize("damage", DAMAGES)
    def test_compaction_fails_rather_than_drop_rows(self, lake, hashes, damage):
        files = hashes.files()
        DAMAGES[damage](first_file(hashes))
        with pytest.raises(TaxolakeError):
            taxolake.maintain(lake)
        assert hashes.files() == files

    def test_an_append_fails_rather_than_drop_rows(self, lake, tmp_path):
        taxolake.ingest_catalog(lake, write_csv(tmp_path / "1.csv", [("id", "title"), ("a", "mug")]), name="d")
        items, more = lake.slice(ITEMS, dataset="d"), write_csv(tmp_path / "2.csv", [("id", "title"), ("b", "pan")])
        files = items.files()
        DAMAGES["truncated"](first_file(items))
        with pytest.raises(TaxolakeError):
            taxolake.ingest_catalog(lake, more, name="d", append=True)
        assert items.files() == files

    def test_a_file_that_goes_while_a_job_runs_fails_it(self, hashes):
        rows = hashes.read()
        first_file(hashes).unlink()
        with pytest.raises(TaxolakeError, match="does not exist"), plain_errors():
            hashes.replace(rows)

    def test_a_delta_table_is_read_whole_or_not_at_all(self, lake, hashes, cli):
        DAMAGES["truncated"](first_file(hashes))
        with pytest.raises(TaxolakeError), plain_errors():
            lake.collect(lake.read_delta(lake.locate(hashes.log.folder.path)))
        assert "Spark failed" in cli(lake, "sql", "select sum(text_hash) from training_texts", fails=True)


@pytest.fixture
def own_views(lake):
    for name in "items", "mine":
        lake.spark.sql(f"select '{name}' as owner").createTempView(name)
    lake.spark.catalog.cacheTable("items")
    yield
    for name in "items", "mine", "result":
        lake.spark.catalog.dropTempView(name)


def test_sql_leaves_the_sessions_views_as_they_were_and_can_join_them(lake, hashes, own_views):
    spark = lake.spark
    before = spark.sql("show views").collect()
    query = "select owner, (select count(id) from items), (select count(*) from training_texts) from mine"
    result = taxolake.sql(lake, query)
    assert "models" in {row.tableName for row in taxolake.sql(lake, "show tables").collect()}
    with pytest.raises(TaxolakeError, match="The query failed"):
        taxolake.sql(lake, "select nothing from items")
    assert spark.sql("show views").collect() == before
    assert (spark.table("items").first().owner, spark.catalog.isCached("items")) == ("items", True)
    result.createTempView("result")
    assert tuple(spark.table("result").first()) == ("mine", 0, 30)
