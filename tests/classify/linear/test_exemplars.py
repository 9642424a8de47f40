import numpy as np
import pytest
from sklearn.metrics.pairwise import cosine_similarity
from sklearn.preprocessing import normalize

from taxolake.classify.linear.exemplars import MAX_EXEMPLARS, SCALE, Exemplars, rows_for_each


@pytest.mark.parametrize("seed", range(3))
def test_evidence_is_the_cosine_with_the_centroid_and_with_the_nearest_exemplar(seed):
    random = np.random.default_rng(seed)
    vectors, texts = (normalize(random.random((rows, 8), np.float32)) for rows in (30, 4))
    nodes = random.choice([1, 2, 4], 30)
    rows, asked = np.divmod(np.arange(24), 6)
    for row, node, ours in zip(rows, asked, Exemplars.of(vectors, nodes, 6).evidence(texts, rows, asked), strict=True):
        own = vectors[nodes == node] if node in nodes else np.zeros((1, 8))
        centroid, *each = cosine_similarity(texts[[row]], [own.mean(axis=0), *own])[0]
        assert ours / SCALE == pytest.approx([centroid, max(each)], abs=1e-5)


def test_the_sample_is_bounded_and_leaves_no_category_out():
    assert rows_for_each(np.array([5, 900])) >= 900
    assert MAX_EXEMPLARS / 2 < 100 * rows_for_each(np.full(100, 10**6)) <= MAX_EXEMPLARS
    assert rows_for_each(np.full(2 * MAX_EXEMPLARS, 3)) == 1
