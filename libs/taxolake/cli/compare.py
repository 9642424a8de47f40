"""`compare`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command
from taxolake.cli.data_options import DataArgument, reads_catalogs

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


@command(app, "compare")
@reads_catalogs
def compare(
    lake: "Warehouse",
    data: DataArgument,
    methods: Annotated[
        list[str], typer.Option("--method", help="See docs/methods.md. Repeatable.", show_default=False)
    ],
    test: Annotated[str | None, typer.Option(metavar="DATA", help="Score on this data.", show_default=False)] = None,
    folds: Annotated[
        int | None, typer.Option(help="Cross-validate over this many stratified folds, such as 5.")
    ] = None,
    **options: Any,
) -> Any:
    """Train and score methods side by side, by default on a stratified split of 80 to 20. No model is stored."""
    return taxolake.compare(lake, data, methods=methods, test=test, folds=folds, **options)
