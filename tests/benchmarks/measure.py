"""Timing whole commands, with the peak memory of all their processes."""

import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import psutil

ROOT = Path(__file__).parents[2]
DATA = Path(os.environ.get("BENCHMARK_DATA", ROOT.parent / "shared" / "data"))
BIN = Path(sys.executable).parent


@dataclass
class Measured:
    seconds: float
    peak_gb: float
    output: str

    @property
    def result(self):
        """The JSON value on the last line of standard output."""
        return json.loads(self.output.strip().splitlines()[-1])


def measure(*command, env=None):
    with tempfile.TemporaryFile("w+") as output:
        environment = os.environ | {"PATH": f"{BIN}{os.pathsep}{os.environ['PATH']}"} | (env or {})
        started, peak = time.perf_counter(), 0
        process = subprocess.Popen(list(map(str, command)), stdout=output, env=environment)
        while True:
            try:
                status = process.wait(0.25)
                break
            except subprocess.TimeoutExpired:
                peak = max(peak, _memory(process.pid))
        seconds = time.perf_counter() - started
        if status:
            raise SystemExit(f"Failed with status {status}: {command}")
        output.seek(0)
        return Measured(round(seconds, 2), round(peak / 1e9, 2), output.read())


def taxolake(warehouse, *arguments, env=None):
    return measure(BIN / "taxolake", *arguments, "--warehouse", warehouse, "--json", env=env)


def report(**row):
    print(json.dumps(row), flush=True)


def _memory(pid):
    """Resident bytes, summed over the process tree. Pages that processes share count once for each."""
    total = 0
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in [process, *process.children(recursive=True)]:
            with contextlib.suppress(psutil.Error):
                total += member.memory_info().rss
    return total
