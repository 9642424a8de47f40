from pathlib import Path

import pytest
from typer.testing import CliRunner

import taxolake
from taxolake.cli import build_app


@pytest.fixture(scope="module")
def lake(new_lake, inputs):
    lake = new_lake({"seed": 7, "spark.properties": {"spark.hadoop.fs.s3a.secret.key": "hush"}})
    taxolake.ingest_catalog(lake, inputs / "test.csv", name="shop")
    with pytest.raises(taxolake.TaxolakeError):
        taxolake.evaluate(lake, "shop", model="missing")
    return lake


def test_a_run_has_its_inputs_settings_counts_time_and_outcome(lake, cli, inputs):
    failed, ingested = cli(lake, "runs")
    assert ingested["inputs"] == {"files": str(inputs / "test.csv"), "name": "shop"}
    assert (ingested["settings"]["seed"], ingested["result"]["rows_stored"]) == (7, 300)
    assert (ingested["outcome"], failed["outcome"]) == ("succeeded", "failed")
    assert ingested["seconds"] > 0 and "no model 'missing'" in failed["error"]
    assert "hush" not in str([failed, ingested])


def test_runs_are_found_by_job_outcome_and_id(lake, cli):
    failed, ingested = cli(lake, "runs")
    assert cli(lake, "runs", "--job", "ingest catalog") == cli(lake, "runs", ingested["run_id"][:12]) == [ingested]
    assert cli(lake, "runs", "--outcome", "failed") == cli(lake, "runs", "--limit", 1) == [failed]
    assert "no run 'xyz'" in cli(lake, "runs", "xyz", fails=True)
    table = CliRunner().invoke(build_app(), ["runs", "--warehouse", lake.settings.warehouse]).stdout
    assert ingested["run_id"][:8] in table and "ingest catalog" in table


def test_jars_prints_each_path_once(lake, cli):
    paths = cli(lake, "jars", "delta", "delta")
    assert [Path(path).name.split("-")[0] for path in paths if Path(path).is_file()] == ["delta", "delta"]
    assert "graphframes" in cli(lake, "jars", "delta-lake", fails=True)
