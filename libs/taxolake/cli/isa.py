"""`taxolake ingest isa`."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from taxolake.cli.apps import ingest_app
from taxolake.cli.command import command
from taxolake.cli.data_options import EncodingOption

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse


@command(ingest_app, "isa")
def isa(
    lake: "Warehouse",
    paths: Annotated[list[str], typer.Argument(help="Shards, folders of shards or tar archives, plain or compressed.")],
    name: Annotated[str, typer.Option(help="The graph that these tuples make.")],
    format: Annotated[Literal["webisadb", "pairs", "probase", "webisagraph"], typer.Option(help="See docs/graph.md.")],
    encoding: EncodingOption = "utf-8",
) -> Any:
    """Read is-a tuples into `isa_tuples`. After a kill, the same command resumes."""
    from taxolake.pipeline.isa import ingest_isa

    return ingest_isa(lake, paths, name=name, format=format, encoding=encoding)
