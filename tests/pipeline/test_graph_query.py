import csv
import itertools
import re
from xml.etree import ElementTree

import numpy as np
import pytest

from taxolake import TaxolakeError, export_graph, neighbourhood_svg, query_graph
from tests.graph.reference import as_igraph, built, plain_features, random_edges

ODD = '<script>"a\'b", =cmd() \\ \x01'
LINKS = random_edges(5, size=80, count=110)
GRAPH = as_igraph(LINKS)
PAIRS = [
    *[("jaguar", "cat", 9), ("jaguar", "car", 20), ("lion", "cat", 5), ("cat", "animal", 7), ("ford", "car", 3)],
    *[("black jaguar", "jaguar", 4), ("blackbird", "animal", 4), ("a", "b", 3), ("b", "a", 3), (ODD, "b")],
    *((f"t{hyponym}", f"t{hypernym}") for hyponym, hypernym in LINKS),
]


@pytest.fixture(scope="module")
def lake(new_lake, tmp_path_factory):
    lake = new_lake()
    built(lake, tmp_path_factory.mktemp("pairs"), PAIRS)
    return lake


def test_neighbours(lake, cli):
    result = cli(lake, "graph", "query", "g", " Jaguar")
    assert result["hypernyms"] == [{"term": "car", "frequency": 20}, {"term": "cat", "frequency": 9}]
    assert result["hyponyms"] == [{"term": "black jaguar", "frequency": 4}]
    assert [row["term"] for row in result["siblings"]] == ["ford", "lion"]
    limited = query_graph(lake, "g", "jaguar", limit=1)
    assert (len(limited["siblings"]), limited["sibling_count"], limited["in_degree"]) == (1, 2, 2)


def test_prefix_is_plain_text(lake):
    found = {start: query_graph(lake, "g", start, prefix=True)["matches"] for start in ("Black", "black_", "%", ".")}
    assert [[row["term"] for row in rows] for rows in found.values()] == [
        ["black jaguar", "blackbird"],
        ["black jaguar"],
        [],
        [],
    ]
    with pytest.raises(TaxolakeError, match="Terms that start so: jaguar"):
        query_graph(lake, "g", "jag")


def test_a_cycle_ends_the_walk_and_is_shown(lake):
    result = query_graph(lake, "g", "a", ancestors=10**9)
    assert result["ancestors"] == [{"term": "b", "depth": 1, "via": "a"}]
    assert result["cycles"] == [{"terms": ["a", "b", "a"]}]
    for goal in "ab":
        assert query_graph(lake, "g", "a", path_to=goal)["cycles"] == [{"terms": ["a", "b", "a"]}]


def test_a_path_may_turn_or_not_exist(lake):
    path = query_graph(lake, "g", "lion", path_to="ford")["path"]
    assert [tuple(step.values()) for step in path] == [
        ("lion", None),
        ("cat", "hypernym"),
        ("jaguar", "hyponym"),
        ("car", "hypernym"),
        ("ford", "hyponym"),
    ]
    assert query_graph(lake, "g", "lion", path_to="a")["connected"] is False


def test_ancestors_paths_and_cycles_match_igraph(lake):
    upward, anyhow = np.array(GRAPH.distances()), np.array(GRAPH.distances(mode="all"))
    for start, goal in np.random.default_rng(0).integers(GRAPH.vcount(), size=(15, 2)):
        result = query_graph(lake, "g", f"t{start}", ancestors=3, path_to=f"t{goal}", limit=1000)
        depths = {f"t{node}": depth for node, depth in enumerate(upward[start]) if 0 < depth <= 3}
        assert {row["term"]: row["depth"] for row in result["ancestors"]} == depths
        chain = min(upward[start, goal], upward[goal, start])
        assert (len(result["path"]) or np.inf) == 1 + (chain if chain < np.inf else anyhow[start, goal])
        for cycle in (row["terms"] for row in result["cycles"]):
            assert cycle[0] == cycle[-1]
            assert set(itertools.pairwise(cycle)) <= set(PAIRS)


def test_the_picture_colours_components(lake):
    boxes = ElementTree.fromstring(neighbourhood_svg(lake, "g", "jaguar")).findall("{*}g")
    colours = {box.find("{*}title").text: box.find("{*}rect").get("fill") for box in boxes}
    assert colours["cat"] == colours["lion"] != colours["car"] == colours["ford"]


def test_the_picture_counts_whole_subgraphs(lake):
    for node in range(0, GRAPH.vcount(), 9):
        captions = re.findall(
            r"(\d+) components?, (\d+) terms?, (\d+) edges?|>no hyp", neighbourhood_svg(lake, "g", f"t{node}")
        )
        assert [int(count or 0) for caption in captions for count in caption] == plain_features(GRAPH, node)


def test_odd_terms_stay_text(lake, tmp_path):
    query_graph(lake, "g", ODD, picture=tmp_path / "odd.svg")
    assert ElementTree.parse(tmp_path / "odd.svg").find("{*}title").text == ODD[:-1] + "\ufffd"
    export_graph(lake, "g", output=tmp_path)
    with open(tmp_path / "edges.csv") as file:
        header, *rows = csv.reader(file)
    assert header == [":START_ID(Term)", ":END_ID(Term)", "frequency:long"]
    assert sorted(rows) == sorted([*map(str, pair), ""][:3] for pair in PAIRS)
