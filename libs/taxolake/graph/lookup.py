"""Looking up a few terms' edges. Each look-up is one filtered scan of the Parquet files, so it needs no Spark."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import pyarrow as pa
import pyarrow.compute as pc

from taxolake.errors import TaxolakeError
from taxolake.graph.built import BuiltGraph
from taxolake.lake.table import TEXT
from taxolake.lake.tables.graph import EDGES, TERMS

MAX_EDGES_READ = 20_000_000
OTHER_END = {"hyponym": "hypernym", "hypernym": "hyponym"}

Terms: TypeAlias = Sequence[str] | pa.Array | pa.ChunkedArray
Row = dict[str, Any]


def edges_where(graph: BuiltGraph, **ends: Terms) -> pa.Table:
    """The edges whose `hyponym`, `hypernym` or both are among the given terms."""
    condition = pc.scalar(True)
    for end, terms in ends.items():
        condition &= pc.field(end).isin(as_array(terms))
    edges = graph.scan(EDGES).head(MAX_EDGES_READ + 1, filter=condition)
    if len(edges) > MAX_EDGES_READ:
        raise TaxolakeError(f"One step of this query reaches over {MAX_EDGES_READ:,} edges. Use `taxolake sql` for it.")
    return edges


def as_array(terms: Terms) -> pa.Array:
    return terms.combine_chunks() if isinstance(terms, pa.ChunkedArray) else pa.array(terms, TEXT)


def without(terms: pa.Table, column: str, excluded: Terms) -> pa.Table:
    return terms.filter(pc.invert(pc.is_in(terms[column], as_array(excluded))))


def find_term(graph: BuiltGraph, term: str) -> Row:
    """The term's row of `terms`."""
    if found := graph.scan(TERMS).head(1, filter=pc.field("term") == term).to_pylist():
        return found[0]
    similar = [row["term"] for row in search_prefix(graph, term, 5)[1]]
    hint = f"Terms that start so: {', '.join(similar)}." if similar else "Search for it with --prefix."
    raise TaxolakeError(f"The graph {graph.name!r} has no term {term!r}. {hint}")


def search_prefix(graph: BuiltGraph, prefix: str, limit: int) -> tuple[int, list[Row]]:
    """How many terms start with `prefix`, and those with the most edges."""
    scanner = graph.scan(TERMS).scanner(
        {"degree": pc.field("in_degree") + pc.field("out_degree")}
        | {name: pc.field(name) for name in ("term", "in_degree", "out_degree")},
        pc.starts_with(pc.field("term"), prefix),
    )
    count, best = 0, scanner.projected_schema.empty_table()
    for batch in scanner.to_batches():
        count, best = count + len(batch), first_rows(pa.concat_tables([best, pa.table(batch)]), "degree", limit)
    return count, best.drop_columns("degree").to_pylist()


def neighbours(edges: pa.Table, end: str, limit: int) -> list[Row]:
    """The terms at one end of the edges, the most frequent first."""
    return first_rows(pa.table({"term": edges[end], "frequency": edges["frequency"]}), "frequency", limit).to_pylist()


def siblings(graph: BuiltGraph, term: str, hypernyms: Terms, limit: int) -> tuple[int, list[Row]]:
    """How many other hyponyms the hypernyms have, and those that share the most of them."""
    edges = without(edges_where(graph, hypernym=hypernyms), "hyponym", [term])
    shared = edges.group_by("hyponym").aggregate([("hypernym", "count")])
    rows = pa.table({"term": shared["hyponym"], "shared_hypernyms": shared["hypernym_count"]})
    return len(rows), first_rows(rows, "shared_hypernyms", limit).to_pylist()


def first_rows(rows: pa.Table, greatest: str, limit: int) -> pa.Table:
    return rows.sort_by([(greatest, "descending"), ("term", "ascending")])[: min(limit, len(rows))]
