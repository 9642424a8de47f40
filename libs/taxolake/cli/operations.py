"""`runs`, `maintain`, `register` and `jars`."""

import json
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command, show_result
from taxolake.errors import TaxolakeError

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


def _show_runs(runs: list[dict[str, Any]], as_json: bool) -> None:
    if as_json or not runs:
        show_result(runs, as_json)
    elif len(runs) == 1:
        show_result(runs[0], as_json)
    else:
        shown = "job", "started_at", "seconds", "outcome", "inputs", "error"
        show_result([{"run_id": run["run_id"][:8]} | {name: run[name] for name in shown} for run in runs], as_json)


@command(app, "runs", _show_runs)
def runs(
    lake: "Warehouse",
    run_id: Annotated[str | None, typer.Argument(help="Show this run's settings and counts too.")] = None,
    job: Annotated[str | None, typer.Option(help="Only this command, such as `train` or `graph build`.")] = None,
    outcome: Annotated[Literal["succeeded", "failed", "unfinished"] | None, typer.Option(help="Only these.")] = None,
    limit: Annotated[int, typer.Option(help="The most runs to list.")] = 20,
) -> Any:
    """List the jobs that ran, the newest first."""
    return taxolake.runs(lake, run_id, job=job, outcome=outcome, limit=limit)


@command(app, "maintain")
def maintain(
    lake: "Warehouse",
    retain_hours: Annotated[float, typer.Option(help="Keep replaced files this long, for time travel.")] = 168,
    force: Annotated[bool, typer.Option("--force", help="Take unfinished runs for dead. Only if no job runs.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only count what would be merged and deleted.")] = False,
) -> Any:
    """Merge small files and delete unused ones. Every model version stays."""
    return taxolake.maintain(lake, retain_hours=retain_hours, force=force, dry_run=dry_run)


@command(app, "register")
def register(
    lake: "Warehouse", database: Annotated[str, typer.Option(help="Created if it is missing.")] = "taxolake"
) -> Any:
    """Register the tables in your Hive metastore, for spark-sql and other engines."""
    return taxolake.register(lake, database)


@command(app, "jars", lambda paths, as_json: print(json.dumps(paths) if as_json else ",".join(paths)))
def jars(
    lake: "Warehouse",
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="LIBRARY...", help="delta, graphframes, spark-nlp, s3. By default all."),
    ] = None,
) -> Any:
    """Fetch the JARs that jobs load, and print their paths as `--jars` takes them."""
    from taxolake.lake.jars import LIBRARIES, fetch

    if unknown := [name for name in names or [] if name not in LIBRARIES]:
        raise TaxolakeError(f"There is no library {unknown[0]!r}. The libraries: {', '.join(LIBRARIES)}.")
    paths = (str(path) for name in names or LIBRARIES for path in fetch(LIBRARIES[name], lake.settings.spark))
    return list(dict.fromkeys(paths))
