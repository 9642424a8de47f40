import numpy as np
import pytest

from taxolake.graph import neighbourhoods
from taxolake.graph.adjacency import build_adjacency
from taxolake.graph.index import index_keys
from taxolake.graph.neighbourhoods import neighbourhood_features, plan_shards
from tests.graph.reference import as_igraph, plain_features, random_edges


def features_of(edges, nodes=slice(None), **options):
    adjacency, numbers = build_adjacency(edges[:, 0], edges[:, 1], edges.max() + 1)
    return neighbourhood_features(adjacency, numbers[nodes], **options).tolist()


@pytest.mark.parametrize("search_steps", [0, 0.2, 2, 10**6], ids=["listing", "both", "default", "searching"])
def test_random_graphs_match_the_definition_whichever_way_components_are_found(search_steps, monkeypatch):
    count_components = neighbourhoods.count_components

    def with_other_budgets(*arguments):
        *start, budgets, owners = arguments
        return count_components(*start, (budgets * search_steps / 2).astype(np.int64), owners)

    monkeypatch.setattr(neighbourhoods, "count_components", with_other_budgets)
    for seed in range(50):
        edges = random_edges(seed)
        graph = as_igraph(edges)
        assert features_of(edges) == [plain_features(graph, node) for node in range(graph.vcount())], seed


@pytest.mark.parametrize("memory_bytes", [1, 2**31], ids=["64 a pass", "512 a pass"])
def test_many_batches_match_the_definition(memory_bytes):
    edges = random_edges(7, size=1500, count=4000)
    graph = as_igraph(edges)
    expected = [plain_features(graph, node) for node in range(graph.vcount())]
    assert features_of(edges, memory_bytes=memory_bytes) == expected


def test_the_papers_floppy_disk():
    floppy_disk, memory, data_storage, ram, cache, diskette, medium = range(7)
    edges = [(floppy_disk, memory), (floppy_disk, data_storage), (ram, memory), (ram, data_storage), (cache, memory)]
    edges += [(diskette, floppy_disk), (diskette, medium)]
    assert features_of(np.array(edges), [floppy_disk]) == [[1, 4, 3, 1, 2, 1]]


def test_hubs_of_300000_hyponyms():
    size = 300_000
    edges = np.column_stack([np.tile(np.arange(2, size + 2), 2), np.repeat([0, 1], size)])
    features = features_of(edges, slice(5002))
    assert features[:2] == [[0, 0, 0, 1, size + 1, size]] * 2
    assert features[2:] == [[1, size + 1, 2 * size - 2, 0, 0, 0]] * 5000


def test_shards_hold_each_node_once_and_are_of_similar_size():
    edges = random_edges(1, size=20_000, count=40_000)
    adjacency, numbers = build_adjacency(edges[:, 0], edges[:, 1], edges.max() + 1)
    shards = plan_shards(adjacency, numbers, 7)
    assert sorted(np.concatenate(shards)) == sorted(numbers)
    assert len(shards) == 7
    assert np.ptp([len(shard) for shard in shards]) <= neighbourhoods.BATCH


@pytest.mark.parametrize("size", [1, 2, 5000])
def test_keys_are_found_and_others_are_not(size):
    limits = np.iinfo(np.int64)
    keys = np.append([limits.min, limits.max], np.random.default_rng(0).integers(limits.min, limits.max, 2 * size))
    assert index_keys(keys[:size]).find(keys).tolist() == [*range(size), *[-1] * (size + 2)]
