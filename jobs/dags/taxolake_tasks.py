"""What the three DAGs share: the operator that submits a script of jobs/, and their settings. See docs/airflow.md."""

import re
from pathlib import Path
from typing import Any

from airflow.providers.apache.spark.operators.spark_submit import SparkSubmitOperator
from airflow.sdk import DAG, BaseHook, Connection, Context, Param
from airflow.sdk.exceptions import AirflowFailException, AirflowNotFoundException

# Not `spark_default`, which many installations create for themselves and point at YARN.
CONNECTION = "taxolake_spark"
JOBS = Path(__file__).resolve().parents[1]

# Each setting's description and default. Without a default it is required; an empty one leaves its option out.
SETTINGS: dict[str, tuple[str, str | None]] = {
    "warehouse": ("Path or s3a:// URI of the tables.", None),
    "properties_file": ("Spark properties for spark-submit, such as a file of conf/.", ""),
    "config": ("A TOML file of taxolake's settings.", ""),
    "jobs": ("The folder of the job scripts, as spark-submit sees it.", str(JOBS)),
    "model": ("The model's name.", "catalog"),
    "method": ("How to train it.", "linear"),
    "dataset": ("The name of the labelled data set.", "catalog"),
    "catalog": ("Its file or folder.", None),
    "test_catalog": ("Labelled rows that no version trains on.", None),
    "promotion_data": ("Labelled rows to compare versions on, instead of held-out ones.", ""),
    "graph": ("The graph's name.", "isa"),
    "isa": ("The is-a dump: a file, folder or archive.", None),
    "isa_format": ("webisadb, pairs, probase or webisagraph.", "webisadb"),
    "senses": ("A sense inventory, such as WordNet's index.noun.", None),
    "vectors": ("Word vectors. By default they are trained on the graph.", ""),
    "products": ("The name of the data set that is scored.", "products"),
    "new_products": ("The day's file or folder. {date} stands for the run's date, as YYYY-MM-DD.", None),
    "id_column": ("Its column of ids, if the header does not make it plain.", ""),
    "text_column": ("Its column of text, if the header does not make it plain.", ""),
    "precision": ("How often accepted categories must be right. `none` accepts them all.", "0.95"),
    "review_file": ("Where to write the rows to review, as .csv. It may hold {date}.", ""),
}
_UNSET = "<unset:{}>"
# A run's time never changes, so a retry on the next day reads the same file.
_RUN_TIME = "(dag_run.logical_date or dag_run.run_after)"
RUN_TIME = f"{{{{ {_RUN_TIME} | ts }}}}"


def taxolake_dag(name: str, description: str, settings: list[str], *, catchup: bool = False, **options: Any) -> DAG:
    """One run at a time, so that `promote latest` means the version that this run trained."""
    params = {
        setting: Param(None, type=["null", "string", "number"], description=SETTINGS[setting][0])
        for setting in ("warehouse", "properties_file", "config", "jobs", *settings)
    }
    return DAG(
        f"taxolake_{name}",
        description=description,
        params=params,
        max_active_runs=1,
        catchup=catchup,
        tags=["taxolake"],
        # With no start date, catching up goes back to the DAG's last run, and never before its first.
        default_args={"retries": 2, "start_date": None},
        **options,
    )


def setting(name: str) -> str:
    """A template: the run's parameter, or else the Variable `taxolake_<name>`, or else the default."""
    default = SETTINGS[name][1]
    fallback = _UNSET.format(name) if default is None else default
    value = f"params.{name} or var.value.get('taxolake_{name}', {fallback!r})"
    return f"{{{{ ({value}) | replace('{{date}}', {_RUN_TIME} | ds) }}}}"


def job(task_id: str, script: str, *arguments: str, **options: str) -> SparkSubmitOperator:
    """A task that submits `jobs/<script>.py`. `id_column="sku"` becomes `--id-column=sku`."""
    chosen = {"warehouse": setting("warehouse"), "config": setting("config"), **options}
    return CheckedSparkSubmit(
        task_id=task_id,
        application=f"{setting('jobs')}/{script}.py",
        application_args=[*arguments, *(f"--{name.replace('_', '-')}={value}" for name, value in chosen.items())],
        properties_file=setting("properties_file"),
        conn_id=CONNECTION,
        name=f"taxolake-{task_id}",
    )


class CheckedSparkSubmit(SparkSubmitOperator):
    """Fails at once, and is not retried, when the connection or a required setting is missing."""

    def execute(self, context: Context) -> None:
        connection = _spark_connection()
        if "k8s" in (connection.conn_type, str(connection.host).partition("://")[0]):
            # spark-submit exits with 0 whatever the driver's pod did. The provider looks for the pod's exit code
            # only if it passes the deploy mode itself.
            self._deploy_mode = connection.extra_dejson.get("deploy-mode") or "cluster"
        given = self.application_args or []
        for name in SETTINGS:
            if any(_UNSET.format(name) in argument for argument in given):
                raise AirflowFailException(f"Set the Variable taxolake_{name}, or give the run the parameter {name}.")
        self.application_args = [argument for argument in given if not re.fullmatch(r"--[\w-]+=", argument)]
        return super().execute(context)


def _spark_connection() -> Connection:
    """Left to itself, the Spark provider submits to YARN when it finds no connection."""
    try:
        connection = BaseHook.get_connection(CONNECTION)
    except AirflowNotFoundException:
        connection = None
    if not (connection and connection.host):
        raise AirflowFailException(
            f"Create the Airflow connection {CONNECTION}, of type spark, with the master as its host: "
            "spark://HOST:7077, local[*], yarn or k8s://URL."
        )
    return connection
