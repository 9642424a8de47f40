"""`maintain`: compact and vacuum every table. Models are live rows, so every version survives it."""

from datetime import UTC, datetime, timedelta
from typing import Any

import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.lake import maintenance
from taxolake.lake.run_log import Result, job
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.catalog import ITEMS, TRAINING_TEXTS
from taxolake.lake.tables.graph import ISA_TUPLES
from taxolake.lake.tables.operations import MODEL_ARRAYS, REJECTED_ROWS, RUNS
from taxolake.lake.warehouse import SCRATCH, Warehouse

MAX_RETAIN_HOURS = 30 * 24  # Delta's log forgets older removals
LONGEST_RUN = timedelta(days=7)
CLOCK_SKEW = timedelta(minutes=15)
# Their files' names say which feature tables are current and which shards are done, and each ingest replaces them.
NOT_COMPACTED = ITEMS, ISA_TUPLES
MODEL_PARTS = MODEL_ARRAYS, TRAINING_TEXTS


@job("maintain")
def maintain(lake: Warehouse, *, retain_hours: float = 168, force: bool = False, dry_run: bool = False) -> Result:
    """Merge small files, and delete those that no table has needed for `retain_hours`, also what killed jobs left.

    Whatever an unfinished run of the last week may still use is kept, unless `force` says that those runs are dead.
    A table whose log has lost commits is left as it is, and listed in `damaged_tables`.
    """
    if not 0 <= retain_hours <= MAX_RETAIN_HOURS:
        raise TaxolakeError(f"--retain-hours must lie between 0 and {MAX_RETAIN_HOURS}.")

    def horizon() -> datetime:
        oldest = datetime.now(UTC) - timedelta(hours=retain_hours)
        return min([oldest, *(run["started_at"] - CLOCK_SKEW for run in running())])

    def running() -> list[dict[str, Any]]:
        return [] if force else _other_unfinished_runs(lake)

    damaged = [table for table in ALL_TABLES if maintenance.has_lost_commits(lake.slice(table).log)]
    tables = [table for table in ALL_TABLES if table not in damaged]
    merged = dict.fromkeys(tables, 0)
    with lake.step("Compacting"):
        for table in (table for table in tables if table not in NOT_COMPACTED):
            for target, files in maintenance.small_files(lake, table):
                merged[table] += len(files) if dry_run or maintenance.compact(target, files) else 0
    with lake.step("Vacuuming"):
        before = horizon()
        model_parts = [table for table in MODEL_PARTS if table in tables]
        unnamed = [target for table in model_parts for target in maintenance.unnamed_artifacts(lake, table, before)]
        for target in [] if dry_run else unnamed:
            target.clear()
        before = horizon()
        rows = [_row(SCRATCH, 0, maintenance.clear_scratch(lake.location.folder / SCRATCH, before, dry_run=dry_run))]
        for table in tables:
            log = lake.slice(table).log
            # It publishes the shards that earlier runs staged, however old they are.
            resuming = table in (ISA_TUPLES, REJECTED_ROWS) and any(run["job"] == "ingest isa" for run in running())
            deleted = [] if resuming else maintenance.vacuum(log, before, dry_run=dry_run)
            rows.append(_row(table.name, merged[table], deleted))
            if not dry_run and (snapshot := log.snapshot()):
                snapshot.create_checkpoint()
                snapshot.cleanup_metadata()
    unaccounted = [folder for table in tables for folder in maintenance.unaccounted_folders(lake.slice(table).log)]
    return {
        "dry_run": dry_run,
        **{name: sum(row[name] for row in rows) for name in ("files_merged", "files_deleted", "freed_mb")},
        "unfinished_models_dropped": len({target.keys["artifact"] for target in unnamed}),
        "unfinished_runs": len(running()),
        "kept_since": before,
        "tables": [row for row in rows if row["files_merged"] or row["files_deleted"]],
        "damaged_tables": [table.name for table in damaged],
        "unaccounted_folders": len(unaccounted),
    }


def _other_unfinished_runs(lake: Warehouse) -> list[dict[str, Any]]:
    recent = (pc.field("outcome") == "unfinished") & (pc.field("started_at") > datetime.now(UTC) - LONGEST_RUN)
    runs = lake.slice(RUNS).scan().to_table(["job", "started_at"], recent).sort_by("started_at").to_pylist()
    # This run is the last `maintain`. If a later one is taken for it, this run's earlier start protects that one too.
    own = [run for run in runs if run["job"] == "maintain"][-1:]
    return [run for run in runs if run not in own]


def _row(table: str, merged: int, deleted: list[int]) -> dict[str, Any]:
    return {"table": table, "files_merged": merged, "files_deleted": len(deleted), "freed_mb": sum(deleted) / 1e6}
