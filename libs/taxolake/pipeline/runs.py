"""`runs`: the log of jobs."""

import json
from typing import Any

import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.lake.failures import plain_errors
from taxolake.lake.tables.operations import RUNS
from taxolake.lake.warehouse import Warehouse


@plain_errors()
def runs(
    lake: Warehouse, run_id: str | None = None, *, job: str | None = None, outcome: str | None = None, limit: int = 20
) -> list[dict[str, Any]]:
    """The newest runs first, with their inputs, settings and results. The start of an id will do. It needs no Spark."""
    if limit < 1:
        raise TaxolakeError("--limit must be 1 or more.")
    wanted = pc.starts_with(pc.field("run_id"), run_id or "")
    for name, value in ("job", job), ("outcome", outcome):
        if value is not None:
            wanted &= pc.field(name) == value
    found = lake.slice(RUNS).scan().to_table(filter=wanted).sort_by([("started_at", "descending")])
    if run_id and not len(found):
        raise TaxolakeError(f"The warehouse {lake.settings.warehouse} has no run {run_id!r}.")
    return [
        row | {name: json.loads(row[name] or "null") for name in ("inputs", "settings", "result")}
        for row in found.slice(0, min(limit, len(found))).to_pylist()
    ]
