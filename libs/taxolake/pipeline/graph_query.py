"""`graph query`: look around one term, without Spark."""

import os

import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.graph import lookup, walks
from taxolake.graph.built import BuiltGraph, open_graph
from taxolake.graph.picture import draw_neighbourhood
from taxolake.lake.failures import plain_errors
from taxolake.lake.run_log import Result
from taxolake.lake.table import Table
from taxolake.lake.tables.graph import POLYSEMY, TERM_FEATURES
from taxolake.lake.warehouse import Warehouse
from taxolake.sources.terms import normalise_term


@plain_errors()
def query_graph(
    lake: Warehouse,
    name: str,
    term: str,
    *,
    ancestors: int | None = None,
    path_to: str | None = None,
    prefix: bool = False,
    picture: str | os.PathLike[str] | None = None,
    limit: int = 20,
) -> Result:
    """A term's hypernyms, hyponyms and siblings; with `prefix`, the terms that start with it instead.

    `ancestors` is a depth, `path_to` another term, and `picture` an SVG file to write. Lists stop at `limit` rows.
    """
    graph = open_graph(lake, name)
    if prefix:
        if ancestors or path_to or picture:
            raise TaxolakeError("--prefix lists terms, so it can't go with --ancestors, --path-to or --picture.")
        start = _spelled(term + "x")[:-1]  # a closing space counts: "ice " finds "ice cream" and not "iceland"
        count, matches = lookup.search_prefix(graph, start, limit)
        return {"prefix": start, "match_count": count, "matches": matches}
    if picture and not os.fspath(picture).lower().endswith(".svg"):
        raise TaxolakeError(f"The picture is SVG, so its name must end in .svg, unlike {os.fspath(picture)}.")
    found = lookup.find_term(graph, _spelled(term))
    result = found | _surroundings(graph, found["term"], limit)
    cycles: list[list[str]] = []
    if ancestors:
        result["ancestor_count"], result["ancestors"], cycles = walks.ancestors(graph, found["term"], ancestors, limit)
    if path_to is not None:
        goal = lookup.find_term(graph, _spelled(path_to))
        connected = goal["component"] == found["component"]
        path, on_path = walks.shortest_path(graph, found["term"], goal["term"]) if connected else ([], [])
        result |= {"connected": connected, "path": path}
        cycles += [cycle for cycle in on_path if cycle not in cycles]
    if ancestors or path_to is not None:
        result["cycles"] = [{"terms": cycle} for cycle in cycles]
    if picture:
        file = lake.locate(picture).folder
        with file.parent.create(file.name) as output:
            output.write(draw_neighbourhood(graph, found["term"]).encode())
        result["picture"] = os.fspath(picture)
    return result


@plain_errors()
def neighbourhood_svg(lake: Warehouse, name: str, term: str) -> str:
    """An `<svg>` element of the term's sibling and co-parent subgraphs, safe to put in a page as it is."""
    graph = open_graph(lake, name)
    return draw_neighbourhood(graph, lookup.find_term(graph, _spelled(term))["term"])


def _spelled(term: str) -> str:
    return normalise_term(term.encode(errors="replace").decode())  # an argument may hold bytes that are not text


def _surroundings(graph: BuiltGraph, term: str, limit: int) -> Result:
    up, down = lookup.edges_where(graph, hyponym=[term]), lookup.edges_where(graph, hypernym=[term])
    sibling_count, siblings = lookup.siblings(graph, term, up["hypernym"], limit)
    features, score = _row_of(graph, TERM_FEATURES, term), _row_of(graph, POLYSEMY, term)
    return features | {
        "polysemy_probability": score.get("probability"),
        "sibling_count": sibling_count,
        "hypernyms": lookup.neighbours(up, "hypernym", limit),
        "hyponyms": lookup.neighbours(down, "hyponym", limit),
        "siblings": siblings,
    }


def _row_of(graph: BuiltGraph, table: Table, term: str) -> Result:
    """Empty if the term has none."""
    rows = graph.lake.slice(table, graph=graph.name).scan().head(1, filter=pc.field("term") == term).to_pylist()
    return rows[0] if rows else {}
