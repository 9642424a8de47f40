"""`report`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command
from taxolake.cli.data_options import reads_catalogs

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


@command(app, "report")
@reads_catalogs
def report(
    lake: "Warehouse",
    data: Annotated[
        list[str] | None,
        typer.Argument(metavar="[DATA]...", help="Labelled rows. By default, those of the model's last `evaluate`."),
    ] = None,
    model: Annotated[str | None, typer.Option(help="A model's name, or name@version.")] = None,
    graph: Annotated[str | None, typer.Option(help="A graph's name.")] = None,
    output: Annotated[str, typer.Option(help="The page to write.")] = "report.html",
    **options: Any,
) -> Any:
    """Write one self-contained HTML page about a model, a graph, or both."""
    return taxolake.report(lake, data, model=model, graph=graph, output=output, **options)
