"""Tables of the is-a graph."""

from taxolake.lake.table import BOOL, DOUBLE, INT, LONG, TEXT, Table, array, column

_GRAPH = [column("graph", TEXT, "The graph's name")]
_TERM = column("term", TEXT, "In lower case, with single spaces between its words")
_PAIR = [column("hyponym", TEXT, "The narrower term"), column("hypernym", TEXT, "The broader term")]

ISA_TUPLES = Table(
    "isa_tuples",
    "Every is-a tuple that was ingested, neither merged nor filtered.",
    _GRAPH,
    [
        *_PAIR,
        column("frequency", LONG, "How often it was seen; null where the source has no counts"),
        column("patterns", array(TEXT), "Ids of the patterns that matched it; null where the source has none"),
    ],
)

GRAPHS = Table(
    "graphs",
    "One row for each built graph: its filters and statistics.",
    _GRAPH,
    [
        column("nodes", LONG, "Its terms"),
        column("edges", LONG, "Its edges"),
        column("components", LONG, "Its weakly connected components"),
        column("largest_component", LONG, "Terms in the largest of them"),
        column("average_degree", DOUBLE, "Twice the edges, over the terms"),
        column("min_frequency", LONG, "The frequency filter"),
        column("patterns", array(TEXT), "The pattern filter; null for all patterns"),
        column("digest", LONG, "A hash of the edges; features and scores are dropped when it changes"),
    ],
)

TERMS = Table(
    "terms",
    "The nodes of a graph: every term with an edge.",
    _GRAPH,
    [
        _TERM,
        column("component", TEXT, "Its weakly connected component, named by that component's smallest term"),
        column("in_degree", LONG, "Its number of hypernyms"),
        column("out_degree", LONG, "Its number of hyponyms"),
    ],
)

EDGES = Table(
    "edges",
    "The pairs that passed the filters. An edge runs from the hypernym to the hyponym.",
    _GRAPH,
    [*_PAIR, column("frequency", LONG, "Summed over the pair's kept tuples; null where the source has no counts")],
)

TERM_FEATURES = Table(
    "term_features",
    "Exact sizes of the two subgraphs that a term's neighbourhood induces, the term itself left out.",
    _GRAPH,
    [
        _TERM,
        column("sibling_components", LONG, "Weak components among its hypernyms and all their hyponyms"),
        column("sibling_nodes", LONG, "Terms in that subgraph"),
        column("sibling_edges", LONG, "Edges in that subgraph"),
        column("coparent_components", LONG, "Weak components among its hyponyms and all their hypernyms"),
        column("coparent_nodes", LONG, "Terms in that subgraph"),
        column("coparent_edges", LONG, "Edges in that subgraph"),
    ],
)

POLYSEMY = Table(
    "polysemy",
    "How likely each term is to have more than one sense.",
    _GRAPH,
    [
        _TERM,
        column("probability", DOUBLE, "Corrected from the balanced training set to the sense inventory's own share"),
        column("polysemous", BOOL, "What the sense inventory says; null outside it, where the score extrapolates"),
        column("version", INT, "The version of the graph's polysemy model"),
    ],
)
