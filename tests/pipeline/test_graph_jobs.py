import csv

import numpy as np
import pytest

from taxolake import TaxolakeError, build_graph, export_graph, graph_features
from taxolake.graph import components
from taxolake.lake.tables.graph import EDGES, GRAPHS, TERM_FEATURES, TERMS
from tests.graph.reference import as_igraph, built, plain_features, random_edges, rows_of
from tests.spies import results_of

LINKS = random_edges(3, size=9000, count=4500)
GRAPH = as_igraph(LINKS)
PAIRS = [(f"t{hyponym}", f"t{hypernym}", 3) for hyponym, hypernym in LINKS]


def expected_features(nodes):
    return sorted(((f"t{node}", *plain_features(GRAPH, node)) for node in nodes), key=repr)


@pytest.fixture(scope="module")
def in_one_partition(new_lake, tmp_path_factory):
    lake = new_lake({"graph.partitions": 1})
    result = built(lake, tmp_path_factory.mktemp("pairs"), PAIRS)
    graph_features(lake, "g")
    return lake, result


def test_terms_statistics_and_features_match_igraph(in_one_partition):
    lake, result = in_one_partition
    parts = GRAPH.connected_components("weak")
    names = [min(f"t{node}" for node in part) for part in parts]
    terms = [
        (f"t{node}", names[part], GRAPH.outdegree(node), GRAPH.indegree(node))
        for node, part in enumerate(parts.membership)
    ]
    assert rows_of(lake, TERMS) == sorted(terms, key=repr)
    statistics = [result[key] for key in ("nodes", "edges", "components", "largest_component", "average_degree")]
    assert statistics == [
        len(terms),
        len(LINKS),
        len(parts),
        max(parts.sizes()),
        pytest.approx(np.mean(GRAPH.degree())),
    ]
    assert rows_of(lake, TERM_FEATURES) == expected_features(range(len(terms)))


@pytest.mark.slow
def test_seven_partitions_and_graphframes_give_the_same_tables(in_one_partition, new_lake, tmp_path, monkeypatch):
    lake, shares = new_lake({"graph.partitions": 7}), results_of(monkeypatch, components, "_shares")
    built(lake, tmp_path, PAIRS[::-1])
    assert len(shares[0]) == 7
    assert graph_features(lake, "g")["shards"] == 7
    for table in (GRAPHS, EDGES, TERMS, TERM_FEATURES):
        assert rows_of(lake, table) == rows_of(in_one_partition[0], table)


@pytest.mark.slow
def test_graphframes_joins_the_pieces_of_several_tasks(new_lake, tmp_path, monkeypatch):
    lake, labelled = new_lake({"graph.partitions": 3}), results_of(monkeypatch, components, "label_components")
    built(lake, tmp_path, [(f"{hub}{leaf}", hub) for hub in "ab" for leaf in range(20)] + [("c0", "c")])
    assert len(labelled) == 1
    assert all(component == term[0] for term, component, *_ in rows_of(lake, TERMS))
    assert rows_of(lake, GRAPHS)[0][:4] == (44, 41, 3, 21)


@pytest.mark.slow
def test_pieces_that_share_no_term(new_lake, tmp_path, monkeypatch):
    shares = results_of(monkeypatch, components, "_shares")
    result = built(new_lake({"graph.partitions": 3}), tmp_path, [(f"a{pair}", f"b{pair}") for pair in range(20)])
    assert (len(shares[0]), result["components"], result["largest_component"]) == (3, 20, 2)


def test_listed_terms_are_added_and_last_as_long_as_the_edges(lake, tmp_path, cli):
    built(lake, tmp_path, [*PAIRS, ("rare", "t1", 1)])
    (tmp_path / "terms.txt").write_bytes(b"\xef\xbb\xbfT0\r\n\r\nt1\r\nt1\r\nunheard of\r\n")
    result = cli(lake, "graph", "features", "g", "--terms", tmp_path / "terms.txt")
    assert (result["computed"], result["not_in_graph_examples"]) == (2, ["unheard of"])
    build_graph(lake, "g")
    assert graph_features(lake, "g", terms=["t1", "t2"])["computed"] == 1
    assert rows_of(lake, TERM_FEATURES) == expected_features(range(3))
    build_graph(lake, "g", min_frequency=1)
    assert rows_of(lake, TERM_FEATURES) == []


def test_unknown_graphs_and_terms_are_named(in_one_partition):
    lake, _ = in_one_partition
    with pytest.raises(TaxolakeError, match=r"no graph 'h'. Its graphs: g"):
        graph_features(lake, "h")
    with pytest.raises(TaxolakeError, match="such as 'x'"):
        graph_features(lake, "g", terms=["x"])


def test_export_carries_the_features(in_one_partition, tmp_path):
    lake, _ = in_one_partition
    assert export_graph(lake, "g", output=tmp_path)["edges"] == len(LINKS)
    with open(tmp_path / "terms.csv") as file:
        header, *rows = csv.reader(file)
    assert header[:5] == [
        "term:ID(Term)",
        "component:string",
        "in_degree:long",
        "out_degree:long",
        "sibling_components:long",
    ]
    assert sorted(((row[0], *map(int, row[4:])) for row in rows), key=repr) == rows_of(lake, TERM_FEATURES)
