import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics import f1_score

from taxolake.classify.beam import Found
from taxolake.classify.papers.hr_svm import TfIdf, _weakest_margins, best_threshold
from taxolake.hierarchy.hierarchy import Hierarchy


def test_tf_idf_is_scikit_learns():
    texts = ["red red shoes", "blue shoes", "", "red hat hat hat"]
    theirs = TfidfVectorizer(sublinear_tf=True).fit(texts)
    ours = TfIdf(pa.array(theirs.get_feature_names_out()), theirs.idf_.astype(np.float32), "words")
    np.testing.assert_allclose(ours.matrix(texts).toarray(), theirs.transform(texts).toarray(), atol=1e-6)


@pytest.mark.parametrize("seed", range(3))
def test_no_other_threshold_has_a_better_f1(seed):
    draw = np.random.default_rng(seed)
    truth = draw.random(60) < 0.2
    margins = 0.4 * truth - 0.5 + draw.normal(0, 0.2, 60)
    best = max(f1_score(truth, margins >= cut) for cut in margins)
    assert f1_score(truth, margins > best_threshold(truth, margins)) == pytest.approx(best)


def test_a_parent_that_fails_blocks_its_children():
    hierarchy, margins = Hierarchy.from_paths(["A>x", "B>y"]), np.float32([-0.5, 2, 1, 0.5, 3, 4])
    found = Found(np.array([0, 0, 0, 0, 1, 1]), np.array([0, 1, 2, 3, 0, 2]), margins, margins)
    assert _weakest_margins(hierarchy, found).tolist() == [-0.5, 2, -0.5, 0.5, 3, 3]
