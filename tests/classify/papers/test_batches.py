import numpy as np
import pyarrow as pa
import pytest

from taxolake.classify.papers.batches import draw_batches, strata
from taxolake.hierarchy.hierarchy import Hierarchy

GROUPS = np.repeat([7, 3, 5], [160, 30, 10])


def draw(batching):
    return draw_batches(batching, GROUPS, 20, np.random.default_rng(0))


def counts(batches):
    return np.array([np.bincount(GROUPS[batch], minlength=8)[[7, 3, 5]] for batch in batches])


@pytest.mark.parametrize(("batching", "size"), [("single-sample", 1), ("mini-batch", 20), ("stratified", 20)])
def test_every_row_comes_once(batching, size):
    batches = draw(batching)
    assert {len(batch) for batch in batches} == {size}
    assert sorted(np.concatenate(batches)) == list(range(200)) != list(np.concatenate(batches))


def test_stratified_batches_have_the_shares_of_the_whole():
    assert (counts(draw("stratified")) == [16, 3, 1]).all()


def test_balanced_batches_have_each_stratum_alike():
    found = counts(draw("balanced"))
    assert (found.sum(), found.min(), found.max()) == (200, 6, 7)


def test_a_rows_stratum_is_its_rarest_category_of_the_second_level():
    labels = [["A>x>deep"], ["A>x"], ["A>x", "A>y"], ["B"], ["B", "A>x"]]
    hierarchy = Hierarchy.from_paths(label for some in labels for label in some)
    found = strata(hierarchy, hierarchy.close(hierarchy.encode(pa.array(labels))))
    assert [hierarchy.keys[node] for node in found] == ["A>x", "A>x", "A>y", "B", "A>x"]
