"""The decorator that makes a function a job: logged in `runs`, and failing only with a plain message."""

import contextlib
import functools
import inspect
import json
import time
import uuid
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Concatenate, ParamSpec

import pyarrow as pa

from taxolake.lake.delta_log import DataFile
from taxolake.lake.failures import plain_errors
from taxolake.lake.tables.operations import RUNS
from taxolake.lake.warehouse import Warehouse

P = ParamSpec("P")
Result = dict[str, Any]
Job = Callable[Concatenate[Warehouse, P], Result]


def job(name: str) -> Callable[[Job[P]], Job[P]]:
    """For functions that take the warehouse first and return what `--json` prints."""

    def decorate(function: Job[P]) -> Job[P]:
        @functools.wraps(function)
        def run(lake: Warehouse, /, *args: P.args, **kwargs: P.kwargs) -> Result:
            _, *inputs = inspect.signature(function).bind(lake, *args, **kwargs).arguments.items()
            with plain_errors():
                entry = _Entry(lake, name, dict(inputs))
            try:
                with plain_errors():
                    result = function(lake, *args, **kwargs)
                    entry.finish("succeeded", result=_json(result))
            except BaseException as error:
                with contextlib.suppress(Exception):  # what broke the job may break the log too: report the former
                    entry.finish("failed", error=str(error) or type(error).__name__)
                raise
            return result

        return run

    return decorate


class _Entry:
    """A run's row. It is written when the job starts, so that a killed job leaves a trace, and replaced at its end."""

    def __init__(self, lake: Warehouse, name: str, inputs: dict[str, Any]) -> None:
        self.runs, self.started = lake.slice(RUNS), time.monotonic()
        # Spark properties are left out because they may hold credentials.
        settings = lake.settings.model_dump(exclude_defaults=True, exclude={"spark": {"properties"}})
        self.row = {
            "run_id": uuid.uuid4().hex,
            "job": name,
            "started_at": datetime.now(UTC),
            "inputs": _json(inputs),
            "settings": _json(settings),
        }
        self.files: list[DataFile] = []
        self._write({"outcome": "unfinished"})

    def finish(self, outcome: str, **fields: str) -> None:
        self._write({"outcome": outcome, "seconds": time.monotonic() - self.started, **fields})

    def _write(self, fields: dict[str, Any]) -> None:
        files = self.runs.staged_files(self.runs.write(pa.Table.from_pylist([self.row | fields], RUNS.file_schema)))
        self.runs.log.commit({}, files, lambda live: set(live) & set(self.files))
        self.files = files


def _json(value: object) -> str:
    return json.dumps(value, default=str, ensure_ascii=False)
