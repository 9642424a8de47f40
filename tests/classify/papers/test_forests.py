import numpy as np
import pytest
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier

from taxolake.classify.papers.forest_growing import END, RANK, VOTE, WORD, grow_tree
from taxolake.classify.papers.forests import Forests


def bags(rows, seed, classes=6, words=60):
    """Each class favours its own words."""
    draw = np.random.default_rng(seed)
    y = draw.integers(classes, size=rows)
    chances = np.where(np.arange(words) % classes == y[:, None], 0.25, 0.04)
    return sparse.csr_array((draw.random((rows, words)) < chances).astype(np.float32)), y


def grow(x, y, trees=10, max_rows=10**6, seed=0):
    targets = sparse.csr_array(y if y.ndim == 2 else np.eye(6, dtype=bool)[y])
    return Forests.grow(x, targets, trees=trees, max_rows=max_rows, seed=[seed])


def votes(forests, x, forest=0, outputs=6):
    return forests.votes(x, np.arange(x.shape[0]), forest, outputs)


def plain_walk(tree, words):
    """Ask a segment's words one after another, as an ordinary decision tree does."""
    segment = 0
    while True:
        children = range(tree[END, segment - 1] if segment else 1, tree[END, segment])
        asked = sorted(children, key=lambda child: tree[RANK, child])
        if not (taken := [child for child in asked if tree[WORD, child] in words]):
            return tree[VOTE, segment]
        segment = taken[0]


@pytest.mark.parametrize("seed", range(4))
def test_a_tree_gives_each_training_row_the_weighted_majority_of_the_rows_like_it(seed):
    x, y = bags(300, seed, words=12)
    weights, dense = np.random.default_rng(seed).integers(4, size=300), x.toarray()
    tree = grow_tree(x.indptr.astype(np.int64), x.indices, y.astype(np.int32), weights, 12, seed)
    for row in np.flatnonzero(weights):
        totals = np.bincount(y, weights * (dense == dense[row]).all(axis=1))
        assert totals[plain_walk(tree, np.flatnonzero(dense[row]))] == totals.max()


def test_fast_votes_equal_a_plain_walk():
    forests, (new, _) = grow(*bags(300, 0), trees=3), bags(60, 1)
    wanted = np.zeros((60, 6))
    for tree in np.split(forests.segments, forests.tree_ends[1:-1], axis=1):
        for row, marks in enumerate(new.toarray()):
            wanted[row, forests.outputs[plain_walk(tree, np.flatnonzero(marks))]] += 1 / 3
    np.testing.assert_allclose(votes(forests, new), wanted, atol=1e-6)


def test_it_is_as_accurate_as_scikit_learn():
    (x, y), (new, truth) = bags(1000, 0), bags(3000, 1)
    theirs = RandomForestClassifier(80, random_state=0).fit(x.toarray(), y).score(new.toarray(), truth)
    assert np.mean(votes(grow(x, y, trees=80), new).argmax(axis=1) == truth) > theirs - 0.02 > 0.5


def test_the_cap_on_rows_bounds_every_tree():
    assert np.diff(grow(*bags(2000, 0), max_rows=50).tree_ends).max() <= 50


def test_joined_forests_vote_as_their_parts():
    parts, (new, _) = [grow(*bags(200, seed), seed=seed) for seed in range(3)], bags(50, 9)
    joined = Forests.join([[parts[0]], [], [parts[1].first_trees(4), parts[2].first_trees(4)]])
    np.testing.assert_allclose(votes(joined, new, 0), votes(parts[0], new))
    assert not votes(joined, new, 1).any()
    np.testing.assert_allclose(votes(joined, new, 2), sum(votes(part.first_trees(4), new) for part in parts[1:]) / 2)


def test_a_vote_can_be_for_several_outputs_or_none():
    marks = np.tile([[1, 1], [1, 0], [0, 0]], (20, 1)).astype(bool)
    x = sparse.csr_array(marks.astype(np.float32))
    assert votes(grow(x, marks), x[:3], outputs=2).tolist() == marks[:3].tolist()


def test_rows_without_words_get_the_majority():
    x = sparse.csr_array((50, 0), dtype=np.float32)
    assert votes(grow(x, np.r_[[2] * 45, [1] * 5]), x[:1]).argmax() == 2
