"""`featurize`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

import taxolake
from taxolake.cli.apps import app
from taxolake.cli.command import command
from taxolake.cli.data_options import DataArgument, reads_catalogs

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse

KIND_HELP = "bag-of-words, word2vec or documents. Repeatable. By default the first two."


@command(app, "featurize")
@reads_catalogs
def featurize(
    lake: "Warehouse",
    data: DataArgument,
    kinds: Annotated[list[str] | None, typer.Option("--kind", help=KIND_HELP, show_default=False)] = None,
    **options: Any,
) -> Any:
    """Write bag-of-words and word2vec tables, for SQL and for the papers' methods."""
    return taxolake.featurize(lake, data, kinds=kinds or [], **options)
