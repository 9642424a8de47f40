"""`taxolake graph ...`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from taxolake.cli.apps import graph_app
from taxolake.cli.command import command
from taxolake.cli.data_options import EncodingOption

if TYPE_CHECKING:
    from taxolake.lake.warehouse import Warehouse

Graph = Annotated[str, typer.Argument(help="The graph's name, as given to `ingest isa`.")]


@command(graph_app, "build")
def build(
    lake: "Warehouse",
    graph: Graph,
    min_frequency: Annotated[int, typer.Option(min=0, help="The least summed frequency of an edge.")] = 3,
    patterns: Annotated[str, typer.Option(help="top20, all, or pattern ids such as p1,p5,p8a.")] = "top20",
) -> Any:
    """Filter and sum the tuples into `edges`, and write `terms` with their degrees and components."""
    from taxolake.pipeline.graph_build import build_graph

    return build_graph(lake, graph, min_frequency=min_frequency, patterns=patterns)


@command(graph_app, "features")
def features(
    lake: "Warehouse",
    graph: Graph,
    terms: Annotated[str | None, typer.Option(metavar="FILE", help="One term a line. By default every term.")] = None,
    encoding: EncodingOption = "utf-8",
) -> Any:
    """Add the six exact neighbourhood features to `term_features`. After a kill, the same command resumes."""
    from taxolake.pipeline.graph_features import graph_features

    return graph_features(lake, graph, terms=terms, encoding=encoding)


@command(graph_app, "query")
def query(
    lake: "Warehouse",
    graph: Graph,
    term: Annotated[str, typer.Argument(help="The term; with --prefix, how terms start.")],
    ancestors: Annotated[
        int | None, typer.Option(min=1, metavar="DEPTH", help="Also its ancestors, to this depth.")
    ] = None,
    path_to: Annotated[str | None, typer.Option(metavar="TERM", help="Also a shortest path to this term.")] = None,
    prefix: Annotated[bool, typer.Option("--prefix", help="List the terms that start with TERM instead.")] = False,
    picture: Annotated[str | None, typer.Option(metavar="FILE.svg", help="Also draw its neighbourhood.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most rows in each list.")] = 20,
) -> Any:
    """Show a term's hypernyms, hyponyms and siblings. It needs no Spark."""
    from taxolake.pipeline.graph_query import query_graph

    return query_graph(
        lake, graph, term, ancestors=ancestors, path_to=path_to, prefix=prefix, picture=picture, limit=limit
    )


@command(graph_app, "export")
def export(
    lake: "Warehouse",
    graph: Graph,
    output: Annotated[str, typer.Option(metavar="FOLDER", help="A path or URI for the files.")] = "neo4j-import",
) -> Any:
    """Write files for Neo4j's bulk importer, and print the command that loads them."""
    from taxolake.pipeline.graph_export import export_graph

    return export_graph(lake, graph, output=output)
