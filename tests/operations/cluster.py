"""A standalone master with two workers, whose executors have only the packed environment."""

import contextlib
import json
from dataclasses import dataclass
from pathlib import Path

from tests.operations import processes

ARCHIVE = processes.ROOT / "dist" / "environment.tar.gz"


@dataclass(frozen=True)
class Cluster:
    url: str
    folder: Path
    daemons: list

    @property
    def python(self):
        return self.folder / "environment" / "bin" / "python"

    def command(self, script, *arguments, properties=None):
        """With conf/spark-standalone.conf, scaled down, and the environment unpacked once rather than for each job."""
        chosen = {
            "spark.master": self.url,
            "spark.cores.max": 2,
            "spark.executor.cores": 1,
            "spark.executor.memory": "1g",
            "spark.executor.extraJavaOptions": processes.SHORT_LIVED_JVM,
            "spark.driver.host": "127.0.0.1",
            "spark.ui.enabled": "false",
            "spark.scheduler.maxRegisteredResourcesWaitingTime": f"{processes.PATIENCE}s",
            "spark.network.timeout": f"{processes.PATIENCE}s",
            "spark.sql.shuffle.partitions": 4,
            "spark.archives": "",
            "spark.pyspark.python": self.python,
            "spark.pyspark.driver.python": self.python,
        }
        properties = chosen | (properties or {})
        return processes.spark_submit(script, *arguments, "--json", conf="spark-standalone.conf", properties=properties)

    def submit(self, script, *arguments, properties=None, **options):
        output = processes.output_of(self.command(script, *arguments, properties=properties), **options)
        return json.loads(output)

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()


@contextlib.contextmanager
def start_cluster(folder):
    processes.require(ARCHIVE.exists(), "needs the packed environment: run `make environment`")
    (folder / "environment").mkdir()
    processes.output_of(["tar", "-xzf", ARCHIVE, "-C", folder / "environment"])
    port, *pages = processes.free_ports(4)
    cluster = Cluster(f"spark://127.0.0.1:{port}", folder, [])
    options = f"{processes.SHORT_LIVED_JVM} -Dspark.worker.timeout={processes.PATIENCE}"
    variables = processes.environment(
        SPARK_DAEMON_JAVA_OPTS=options, SPARK_SCALA_VERSION="2.12", SPARK_LOCAL_DIRS=folder / "local"
    )
    with contextlib.ExitStack() as stack:

        def start(name, kind, sign_of_life, *arguments):
            command = ["spark-class", f"org.apache.spark.deploy.{kind}", "--host", "127.0.0.1", "--webui-port"]
            daemon = processes.server(
                [*command, pages.pop(), *arguments],
                folder / f"{name}.log",
                lambda: sign_of_life in cluster.log(name),
                cwd=folder,
                env=variables,
            )
            cluster.daemons.append(stack.enter_context(daemon))

        start("master", "master.Master", "New state: ALIVE", "--port", port)
        for name in "worker-1", "worker-2":
            size = "--cores", 1, "--memory", "1g"
            start(name, "worker.Worker", "Successfully registered", *size, "--work-dir", folder / name, cluster.url)
        yield cluster
