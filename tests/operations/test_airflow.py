"""The DAGs, through Airflow's own `dag.test()` in its own environment, on local Spark."""

import csv
import json
import os
import shutil
import sys
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from taxolake import ingest_catalog, models, runs, train
from taxolake.lake.tables import catalog, features, graph
from tests.operations import processes
from tests.operations.samples import rows

pytestmark = pytest.mark.slow

AIRFLOW = processes.ROOT / ".venv-airflow" / "bin"
DAGS = processes.ROOT / "jobs" / "dags"
DAY = "2024-05-17"
RUN_DAG = """
import importlib, json, sys
from datetime import datetime
dag = importlib.import_module(sys.argv[1]).dag
run = dag.test(run_conf=json.loads(sys.argv[2]), logical_date=datetime.fromisoformat(sys.argv[3] + "T02:00Z"))
tasks = {task.task_id: [task.state, task.try_number] for task in run.get_task_instances()}
after = {task.task_id: sorted(task.upstream_task_ids) for task in dag.tasks}
json.dump({"state": run.state, "tasks": tasks, "after": after}, open("outcome.json", "w"))
"""
# The times of the daily DAG's first run, and of the run that follows one on DAY, as the scheduler works them out.
NEXT_RUNS = f"""
import json, pendulum
from airflow.serialization.serialized_objects import DagSerialization
from airflow.timetables.base import DagRunInfo
from daily_scoring import dag
scheduled = DagSerialization.from_dict(DagSerialization.to_dict(dag))
last_runs = None, DagRunInfo.exact(pendulum.parse("{DAY}T02:00Z"))
next_runs = [scheduled.next_dagrun_info(last_automated_run_info=last) for last in last_runs]
print(json.dumps([run.run_after.isoformat() for run in next_runs]))
"""
# The real spark-submit. The first time that it has run the script LOSE_ANSWER_OF, it reports a failure.
# With POD_EXIT_CODE there is no cluster to submit to: it logs how a driver's pod ended, and exits with 0 as Spark does.
UNRELIABLE_SUBMIT = f"""#!/bin/sh
[ -z "$POD_EXIT_CODE" ] || {{ printf '\\t exit code: %s\\n' "$POD_EXIT_CODE"; exit 0; }}
"{Path(sys.executable).with_name("spark-submit")}" "$@" || exit
case "$*" in *"/$LOSE_ANSWER_OF "*) mkdir "$AIRFLOW_HOME/lost-$LOSE_ANSWER_OF" && exit 1;; esac
exit 0
"""
CONNECTED = {"AIRFLOW_CONN_TAXOLAKE_SPARK": json.dumps({"conn_type": "spark", "host": "local[2]"})}


@pytest.fixture(scope="module")
def run_dag(tmp_path_factory):
    processes.require((AIRFLOW / "airflow").exists(), "needs Airflow: run `make airflow`")
    home = tmp_path_factory.mktemp("airflow")
    (home / "spark-submit").write_text(UNRELIABLE_SUBMIT)
    (home / "spark-submit").chmod(0o755)
    local = (processes.ROOT / "conf" / "spark-local.conf").read_text()
    (home / "spark.conf").write_text(f"{local}spark.driver.extraJavaOptions {processes.SHORT_LIVED_JVM}\n")
    variables = processes.environment(
        AIRFLOW_HOME=home,
        AIRFLOW__CORE__DAGS_FOLDER=DAGS,
        AIRFLOW__CORE__LOAD_EXAMPLES="false",
        AIRFLOW__CORE__DEFAULT_TASK_RETRY_DELAY=1,
        AIRFLOW_VAR_TAXOLAKE_PROPERTIES_FILE=home / "spark.conf",
    )
    variables["PATH"] = os.pathsep.join([str(home), variables["PATH"]])
    processes.output_of([AIRFLOW / "airflow", "db", "migrate"], env=variables, cwd=home)

    def run(name, params, day=DAY, **more):
        command = [AIRFLOW / "python", "-c", f"import sys; sys.path.append({str(DAGS)!r})\n{RUN_DAG}", name]
        log = processes.output_of([*command, json.dumps(params, default=str), day], env=variables | more, cwd=home)
        print(log)
        return json.loads((home / "outcome.json").read_text()) | {"log": log}

    return run


@pytest.fixture(scope="module")
def pipeline(run_dag, new_lake, inputs):
    """The warehouse that the full pipeline leaves, the variables that name it, and the run's outcome."""
    lake = new_lake()
    variables = CONNECTED | {"AIRFLOW_VAR_TAXOLAKE_WAREHOUSE": lake.settings.warehouse}
    files = {"catalog": "catalog.csv", "test_catalog": "test.csv", "isa": "pairs.tsv"}
    files |= {"senses": "senses.tsv", "vectors": "vectors.txt"}
    params = {name: inputs / file for name, file in files.items()} | {"isa_format": "pairs"}
    return lake, variables, run_dag("full_pipeline", params, **variables)


def test_the_full_pipeline_leaves_features_and_evaluated_classifiers(pipeline):
    lake, _, outcome = pipeline
    assert outcome["state"] == "success"
    assert all(task == ["success", 1] for task in outcome["tasks"].values())
    side_by_side = {"bag_of_words": ["ingest_catalog"], "word2vec": ["ingest_catalog"], "ingest_isa": []}
    assert side_by_side.items() <= outcome["after"].items()
    for table in catalog.ITEMS, features.BOW_FEATURES, features.WORD2VEC_FEATURES:
        assert lake.slice(table, dataset="catalog").count() == 1500
    scores = {row["metric"]: row["value"] for row in rows(lake, catalog.METRICS) if row["scope"] == "overall"}
    assert scores["weighted_f1"] > 0.8
    nodes = rows(lake, graph.GRAPHS)[0]["nodes"]
    assert nodes == lake.slice(graph.TERM_FEATURES).count() == lake.slice(graph.POLYSEMY).count() > 100
    assert 0 < runs(lake, job="polysemy train")[0]["result"]["f1"] <= 1


def test_daily_scoring_doubles_nothing_when_a_task_is_retried(pipeline, run_dag, inputs, tmp_path):
    lake, variables, _ = pipeline
    shutil.copy(inputs / "new.csv", tmp_path / f"{DAY}.csv")
    params = {"new_products": tmp_path / "{date}.csv", "review_file": tmp_path / "review-{date}.csv", "precision": 0.9}
    outcome = run_dag("daily_scoring", params, **variables, LOSE_ANSWER_OF="ingest.py")
    assert outcome["tasks"] == {"append": ["success", 2], "predict": ["success", 1], "review": ["success", 1]}
    predictions = rows(lake, catalog.PREDICTIONS, dataset="products")
    assert len(predictions) == len({row["id"] for row in predictions}) == 200
    assert {row["precision"] for row in predictions} == {0.9}
    with (tmp_path / f"review-{DAY}.csv").open(encoding="utf-8-sig", newline="") as file:
        assert len(list(csv.DictReader(file))) == lake.slice(catalog.REVIEW_QUEUE).count() > 0


def test_an_earlier_day_that_runs_again_leaves_the_rows_of_a_later_one(pipeline, run_dag, tmp_path):
    lake, variables, _ = pipeline
    (tmp_path / "2024-05-13.csv").write_text("id,title\n1,camp stove\n2,wok\n")
    (tmp_path / "tuesday.csv").write_text("id,title\n1,bike helmet\n")
    ingest_catalog(lake, tmp_path / "tuesday.csv", name="week", append=True, as_of="2024-05-14T02:00Z")
    params = {"new_products": tmp_path / "{date}.csv", "products": "week"}
    assert run_dag("daily_scoring", params, "2024-05-13", **variables)["state"] == "success"
    published = {row["id"]: row["text"] for row in rows(lake, catalog.PREDICTIONS, dataset="week")}
    assert published == {"1": "bike helmet", "2": "wok"}


def test_daily_scoring_catches_up_from_its_last_run_and_starts_with_the_present(tmp_path):
    processes.require((AIRFLOW / "airflow").exists(), "needs Airflow: run `make airflow`")
    command = [AIRFLOW / "python", "-B", "-c", NEXT_RUNS]
    output = processes.output_of(command, env=processes.environment(AIRFLOW_HOME=tmp_path), cwd=DAGS)
    first, after_pause = map(datetime.fromisoformat, json.loads(output.splitlines()[-1]))
    assert abs(first - datetime.now(UTC)) < timedelta(days=1)
    assert after_pause == datetime.fromisoformat(f"{DAY}T02:00Z") + timedelta(days=1)


@pytest.mark.parametrize(("exit_code", "state"), [("0", "success"), ("1", "failed")])
def test_on_kubernetes_a_task_ends_as_the_pod_of_its_driver_did(run_dag, tmp_path, exit_code, state):
    connection = json.dumps({"conn_type": "spark", "host": "k8s://https://127.0.0.1:1"})
    variables = {"AIRFLOW_CONN_TAXOLAKE_SPARK": connection, "POD_EXIT_CODE": exit_code}
    outcome = run_dag("weekly_retraining", {"warehouse": tmp_path}, **variables)
    assert outcome["state"] == outcome["tasks"]["train"][0] == state
    assert "--deploy-mode cluster" in outcome["log"]


def test_weekly_retraining_promotes_only_a_version_that_is_no_worse(run_dag, lake, inputs, tmp_path):
    variables = CONNECTED | {"AIRFLOW_VAR_TAXOLAKE_WAREHOUSE": lake.settings.warehouse}
    ingest_catalog(lake, inputs / "test.csv", name="catalog")
    train(lake, "catalog", model="catalog")
    header, *lines = (inputs / "test.csv").read_text(encoding="utf-8").splitlines(keepends=True)
    (tmp_path / "few.csv").write_text("".join([header, *lines[:40]]), encoding="utf-8")
    ingest_catalog(lake, tmp_path / "few.csv", name="few")
    for dataset, live in ("few", 1), ("catalog", 3):
        outcome = run_dag("weekly_retraining", {"dataset": dataset, "promotion_data": inputs / "new.csv"}, **variables)
        assert outcome["state"] == "success"
        assert [version["version"] for version in models(lake) if version["live"]] == [live]
    assert [run["outcome"] for run in runs(lake, job="maintain")] == ["succeeded"] * 2


@pytest.mark.parametrize(
    ("variables", "remedy"), [({}, "connection taxolake_spark"), (CONNECTED, "Variable taxolake_new_products")]
)
def test_without_a_connection_or_a_setting_nothing_is_submitted(run_dag, tmp_path, variables, remedy):
    outcome = run_dag("daily_scoring", {"warehouse": tmp_path}, **variables)
    assert outcome["state"] == "failed"
    assert outcome["tasks"]["append"] == ["failed", 1]
    assert remedy in outcome["log"]
    assert "Spark-Submit cmd" not in outcome["log"]
