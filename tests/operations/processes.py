"""Starting and ending the real programs that these tests need. Every server listens on loopback alone."""

import contextlib
import os
import random
import socket
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pyspark
import pytest

from tests.conftest import QUICK_COMPILER

ROOT = Path(__file__).parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
PATIENCE = 900
"""Seconds. Only a hang takes this long, however busy the machine is."""
SHORT_LIVED_JVM = f"{QUICK_COMPILER} -XX:+UseSerialGC -XX:-UsePerfData"


def require(present, remedy):
    if not present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(remedy)


def environment(**variables):
    """As in a shell with the virtual environment activated, without the user's or this process's own settings."""
    foreign = "AIRFLOW", "AWS_", "HADOOP_", "PYSPARK_", "PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "SPARK_", "YARN_"
    kept = {name: value for name, value in os.environ.items() if not name.startswith(foreign)}
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ours = {"PATH": path, "SPARK_HOME": SPARK_HOME, "SPARK_LOCAL_IP": "127.0.0.1", "AWS_EC2_METADATA_DISABLED": "true"}
    return kept | {name: str(value) for name, value in (ours | variables).items()}


def free_ports(count):
    """Below the range that the system gives to outgoing connections, so that they stay free."""
    ports = []
    for port in random.SystemRandom().sample(range(20_000, 32_000), 1000):
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            return ports
    raise OSError("no free ports")


@contextlib.contextmanager
def started(command, **options):
    """Runs the command for as long as the block lasts, then ends it and everything that it started."""
    with subprocess.Popen(list(map(str, command)), start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            while members := in_session(process):
                for member in members:
                    with contextlib.suppress(psutil.Error):
                        member.kill()
                time.sleep(0.05)


def in_session(leader):
    """The living processes that `leader` started, orphans included, and itself."""
    members = []
    for process in psutil.process_iter():
        with contextlib.suppress(OSError, psutil.Error):
            if os.getsid(process.pid) == leader.pid and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def run(command, **options):
    options = {"env": environment(), "stdin": subprocess.DEVNULL, "text": True} | options
    with started(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **options) as process:
        output, errors = process.communicate(timeout=PATIENCE)
    return subprocess.CompletedProcess(command, process.returncode, output, errors)


def output_of(command, **options):
    done = run(command, **options)
    assert done.returncode == 0, f"{done.stdout[-6000:]}\n{done.stderr[-6000:]}"
    return done.stdout


@contextlib.contextmanager
def server(command, log, ready, **options):
    """`ready` is asked until it says yes."""
    with (
        log.open("w") as file,
        started(command, stdin=subprocess.DEVNULL, stdout=file, stderr=file, **options) as process,
    ):
        wait_until(lambda: process.poll() is not None or ready())
        assert process.poll() is None, log.read_text()
        yield process


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)


def listening_addresses(leader):
    connections = (connection for member in in_session(leader) for connection in member.net_connections())
    return {connection.laddr.ip.removeprefix("::ffff:") for connection in connections if connection.status == "LISTEN"}


def spark_submit(script, *arguments, conf="spark-local.conf", properties=None):
    options = {"spark.driver.extraJavaOptions": SHORT_LIVED_JVM} | (properties or {})
    settings = [f"--conf={name}={value}" for name, value in options.items()]
    return ["spark-submit", "--properties-file", ROOT / "conf" / conf, *settings, ROOT / "jobs" / script, *arguments]
