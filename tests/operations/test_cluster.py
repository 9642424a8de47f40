"""Every script in jobs/, by spark-submit on a standalone cluster with the warehouse on S3, beside local mode."""

import csv
import itertools
import json
import shutil
from pathlib import Path

import pytest

from taxolake import runs
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.graph import ISA_TUPLES
from taxolake.lake.tables.operations import RUNS
from tests.operations import processes
from tests.operations.cluster import ARCHIVE, start_cluster
from tests.operations.samples import rows

pytestmark = pytest.mark.slow

# Each process's own working folder: by this name, executors can't find the driver's files.
PRIVATE = "/proc/self/cwd" if Path("/proc/self/cwd").exists() else "."
QUERY = "SELECT path, count(*) AS n FROM predictions WHERE dataset = 'test' GROUP BY path ORDER BY path"
STEPS = {
    "ingest catalog": "ingest catalog ./catalog.csv --name shop",
    "ingest without ids": "ingest catalog ./test.csv --name test",
    "featurize": "featurize shop --kind bag-of-words --kind word2vec --kind documents",
    "ingest isa": "ingest isa ./pairs.tsv --name web --format pairs",
    "graph build": "graph build web --set graph.partitions=2",
    "graph features": "graph features web --set graph.partitions=4",
    "train": "train shop --model shop",
    "predict": "predict test --model shop --precision 0.9 --top-k 2 --output ./predicted.jsonl",
    "evaluate": "evaluate test --model shop",
    "compare": "compare shop --test test --method linear",
    "polysemy train": "polysemy train web --senses ./senses.tsv --vectors ./vectors.txt",
    "polysemy score": "polysemy score web",
    "graph query": "graph query web jaguar",
    "review": "review test --model shop --limit 5 --output ./review.csv",
    "correct": "correct ./decided.csv --model shop",
    "train again": "train shop --model shop",
    "promote": "promote shop 2 --data test --force",
    "predict again": "predict test --model shop",
    "rollback": "rollback shop",
    "report": "report --model shop --graph web --output ./report.html",
    "register": "register",
    "maintain": "maintain --retain-hours 0",
    "models": "models",
    "runs": "runs --job predict",
    "sql": "sql QUERY",
    "demo": "demo --warehouse OTHER",
}
NOT_LOCAL = "register", "demo"  # the tests' shared session has no metastore, and the demo has its own tests
# Starting a driver and two executors takes longer than any step, so steps share applications. These are the first step
# of each, and the function in which one of its executors is killed.
APPLICATIONS = {
    "ingest catalog": "taxolake.text.bag_of_words:bag_of_words",
    "graph features": "taxolake.graph.feature_tasks:_write_shard",
    "train": "taxolake.classify.node_tasks:_fit_unit",
    "predict": None,
}
# Times, random names and places.
INCIDENTAL = {"created_at", "corrected_at", "started_at", "run_id", "artifact", "made_from", "output", "settings"}
INCIDENTAL |= {"fingerprint", "sources"}
# word2vec's vectors depend on how the rows are split.
APPROXIMATE = {"vector"}


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    with start_cluster(folder) as running:
        yield running
    shutil.rmtree(folder / "environment")


class Site:
    """A warehouse, the folder that its driver works in, and each step's result."""

    def __init__(self, lake, folder, inputs):
        self.lake, self.folder, self.results = lake, shutil.copytree(inputs, folder, dirs_exist_ok=True), {}

    def arguments(self, step, here):
        words = {"QUERY": QUERY, "OTHER": f"{self.lake.settings.warehouse}-other"}
        return [words.get(word) or word.replace("./", f"{here}/") for word in STEPS[step].split()]


def accept_all(review, decided):
    with review.open(encoding="utf-8-sig", newline="") as file:
        listed = [row | {"decision": "ok"} for row in csv.DictReader(file)]
    with decided.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([listed[0], *(row.values() for row in listed)])


@pytest.fixture(scope="module")
def local(cluster, s3, new_lake, cli, inputs, tmp_path_factory):
    """It takes the servers only so that it is skipped without them."""
    site = Site(new_lake(), tmp_path_factory.mktemp("local"), inputs)
    for step in (step for step in STEPS if step not in NOT_LOCAL):
        if step == "correct":
            accept_all(site.folder / "review.csv", site.folder / "decided.csv")
        site.results[step] = cli(site.lake, *site.arguments(step, site.folder))
    return site


@pytest.fixture(scope="module")
def remote(cluster, s3, local, inputs, tmp_path_factory):
    site = Site(s3.new_lake(), tmp_path_factory.mktemp("driver"), inputs)
    shutil.copy(local.folder / "decided.csv", site.folder)
    variables = processes.environment(**s3.variables, TAXOLAKE_WAREHOUSE=site.lake.settings.warehouse)
    names, options = list(STEPS), {"cwd": site.folder, "env": variables}
    for first, last in itertools.pairwise([*map(names.index, APPLICATIONS), len(names)]):
        steps, properties = names[first:last], {"spark.sql.catalogImplementation": "hive"}
        if killed_in := APPLICATIONS[steps[0]]:
            properties = {
                "spark.python.daemon.module": "executor_killer",
                "spark.executorEnv.PYTHONPATH": Path(__file__).with_name("saboteurs"),
                "spark.executorEnv.KILL_IN": killed_in,
                "spark.executorEnv.KILL_RECORDS": site.folder,
            }
        commands = [site.arguments(step, PRIVATE) for step in steps]
        commands = [[str(processes.ROOT / "jobs" / f"{name}.py"), *arguments] for name, *arguments in commands]
        if len(steps) == 1:
            results = [cluster.submit(*commands[0], properties=properties, **options)]
        else:
            plan = json.dumps([[*command, "--json"] for command in commands])
            results = cluster.submit(Path(__file__).with_name("in_turn.py"), plan, properties=properties, **options)
        site.results |= zip(steps, results, strict=True)
    return site


def comparable(value):
    if isinstance(value, dict):
        skipped = INCIDENTAL | APPROXIMATE
        return {name: comparable(item) for name, item in value.items() if name not in skipped and "seconds" not in name}
    if isinstance(value, list):
        return [comparable(item) for item in value]
    if isinstance(value, str) and value.startswith('{"'):
        return comparable(json.loads(value))
    return value


def approximately(value):
    """Sums over rows may be taken in another order."""
    if isinstance(value, dict):
        return {name: approximately(item) for name, item in value.items()}
    if isinstance(value, list):
        return [approximately(item) for item in value]
    return pytest.approx(value, rel=1e-6, abs=1e-9) if isinstance(value, float) else value


def test_every_script_is_submitted():
    scripts = {script.stem for script in (processes.ROOT / "jobs").glob("*.py")}
    assert scripts == {command.split()[0] for command in STEPS.values()}


@pytest.mark.parametrize("step", [step for step in STEPS if step not in (*NOT_LOCAL, "maintain")])
def test_a_job_reports_the_same_as_in_local_mode(remote, local, step):
    assert comparable(remote.results[step]) == approximately(comparable(local.results[step]))


@pytest.mark.parametrize("table", [table for table in ALL_TABLES if table is not RUNS], ids=lambda table: table.name)
def test_a_table_holds_the_same_as_in_local_mode(remote, local, table):
    ours, theirs = (comparable(rows(site.lake, table, without=INCIDENTAL | APPROXIMATE)) for site in (remote, local))
    assert ours == approximately(theirs)
    assert ours or table.name == "rejected_rows"


def test_files_reach_the_driver(remote, local):
    for name in "predicted.jsonl", "review.csv":
        assert (remote.folder / name).read_bytes() == (local.folder / name).read_bytes()
    assert "jaguar" in (remote.folder / "report.html").read_text(encoding="utf-8")


def test_register_and_maintain_work_on_s3(remote):
    assert remote.results["register"]["added"] == len(ALL_TABLES)
    assert remote.results["maintain"]["files_merged"] > 0 < remote.results["maintain"]["files_deleted"]
    logged = runs(remote.lake, limit=100)
    assert {run["outcome"] for run in logged} == {"succeeded"}
    assert len({run["run_id"] for run in logged}) == len(logged)
    assert "test-secret" not in str(logged)


def test_executors_were_killed_in_training_and_in_feature_computation(remote, cluster):
    """The tests above show that those jobs' results are whole."""
    assert len(list(remote.folder.glob("*.killed"))) == 3
    assert (cluster.log("worker-1") + cluster.log("worker-2")).count("exitStatus 137") >= 3


def test_both_workers_ran_tasks_and_everything_listens_on_loopback(remote, cluster):
    for worker in "worker-1", "worker-2":
        assert any("Finished task" in log.read_text() for log in (cluster.folder / worker).glob("*/*/stderr"))
    assert set().union(*map(processes.listening_addresses, cluster.daemons)) == {"127.0.0.1"}


def test_the_packed_environment_holds_the_code_itself(cluster):
    where = processes.output_of([cluster.python, "-c", "import taxolake; print(taxolake.__file__)"], cwd=cluster.folder)
    assert Path(where.strip()).is_relative_to(cluster.folder)


def test_the_demo_runs(remote):
    assert remote.results["demo"]["scores"]["weighted_f1"] > 0.8


def test_the_archive_travels_with_the_job_and_a_shared_folder_serves_as_warehouse(cluster, local, lake, tmp_path):
    travelling = {"spark.archives": f"{ARCHIVE}#environment", "spark.pyspark.python": "./environment/bin/python"}
    _, *arguments = local.arguments("ingest isa", local.folder)
    arguments += "--warehouse", lake.settings.warehouse
    cluster.submit("ingest.py", *arguments, properties=travelling | {"spark.cores.max": 1}, cwd=tmp_path)
    assert rows(lake, ISA_TUPLES) == rows(local.lake, ISA_TUPLES)
    for unpacked in cluster.folder.glob("worker-*/*/*/environment"):
        shutil.rmtree(unpacked)


@pytest.mark.skipif(PRIVATE == ".", reason="needs /proc, to name a folder that only the driver sees")
def test_a_warehouse_that_executors_cannot_see_is_refused(cluster, inputs, tmp_path):
    arguments = "catalog", inputs / "catalog.csv", "--name", "shop", "--warehouse", f"{PRIVATE}/warehouse"
    done = processes.run(cluster.command("ingest.py", *arguments), cwd=tmp_path)
    assert done.returncode != 0
    assert "executors can't see the warehouse" in done.stdout
    items = tmp_path / "warehouse" / "items"
    assert not list(items.rglob("*.parquet"))
    assert len(list(items.glob("_delta_log/*.json"))) <= 1  # the table's creation, and no commit of rows
