import numpy as np
import pytest
from scipy import sparse

from taxolake.hierarchy.stratify import stratify


@pytest.mark.parametrize("seed", range(5))
def test_single_labels_are_shared_out_to_within_one_row(seed):
    rows = np.r_[5, 4, 1, np.random.default_rng(seed).integers(1, 50, 20)]
    shares = stratify(sparse.eye_array(len(rows), dtype=bool, format="csr"), rows, 5, seed)
    assert shares.sum(axis=1).tolist() == rows.tolist()
    assert np.ptp(shares, axis=1).max() == np.ptp(shares.sum(axis=0)).clip(1) == 1


@pytest.mark.parametrize("seed", range(5))
def test_label_sets_are_spread_more_evenly_than_by_chance(seed):
    draw = np.random.default_rng(seed)
    marks = draw.random((2000, 30)) < np.geomspace(0.3, 0.003, 30)
    marks = marks[marks.any(axis=1)]
    sets, rows = np.unique(marks, axis=0, return_counts=True)
    shares = stratify(sparse.csr_array(sets), rows, 5, seed)
    by_label, by_chance = sets.T @ shares, marks.T @ np.eye(5)[draw.permutation(len(marks)) % 5]
    assert shares.sum(axis=1).tolist() == rows.tolist()
    assert by_label.std(axis=1).mean() < by_chance.std(axis=1).mean() / 3
    assert by_label[marks.sum(axis=0) >= 5].min() >= 1
