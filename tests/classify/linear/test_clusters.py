import numpy as np
import pytest

from taxolake.classify.linear import clusters
from taxolake.text.directions import unit
from tests.catalogs import paths, trained


@pytest.mark.parametrize("seed", range(5))
def test_planted_clusters_are_found(seed):
    random = np.random.default_rng(seed)
    planted = random.permutation(96) % 8
    points = unit(np.eye(32)[planted] + np.eye(32)[8 + planted // 2] + 0.05 * random.normal(size=(96, 32)))
    found = clusters.balanced_clusters(points, 12)
    assert sorted(planted[members].tolist() for members in found) == [[cluster] * 12 for cluster in range(8)]


def test_points_that_are_all_alike_are_still_cut_evenly():
    found = clusters.balanced_clusters(np.zeros((101, 4)), 20)
    assert sorted(np.concatenate(found)) == list(range(101))
    assert {len(members) for members in found} == {12, 13}


@pytest.mark.parametrize("top", ["", "Parts>"])
def test_clusters_under_a_wide_parent_never_show(lake, tmp_path, monkeypatch, top):
    monkeypatch.setattr(clusters, "MIN_CHILDREN", 40)
    monkeypatch.setattr(clusters, "MIN_ROWS", 100)
    leaves = {f"kind{leaf % 6} model{leaf}x": f"{top}{leaf}" for leaf in range(60)}
    leaves |= {"spare parts": "Parts", "bolt": f"{top}7>Bolts"}
    rows = [(f"{state} {title}", label) for title, label in leaves.items() for state in ("new", "used", "old")]
    result, model = trained(lake, tmp_path, rows)
    assert max(model.scorer.branches.widths) < 20
    assert result["categories"] == len(model.hierarchy) == 62
    assert paths(model, *leaves) == list(leaves.values())
