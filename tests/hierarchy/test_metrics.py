import numpy as np
import pyarrow as pa
import pytest
from sklearn import metrics

from taxolake import TaxolakeError
from taxolake.hierarchy.correction import correct_labels
from taxolake.hierarchy.hierarchy import Hierarchy
from taxolake.hierarchy.metrics import Tally

PATHS = ["A", "A>x", "A>y", "B>x", "B>x>1", "B>z", "C"]
TREE = Hierarchy.from_paths(PATHS)
DAG = Hierarchy.from_parents({"a": [], "b": [], "c": ["a"], "d": ["b", "c"], "e": ["b"]}, {})


def tally(hierarchy, truth, guessed, confidence=None):
    right = np.array([a == b for a, b in zip(truth, guessed, strict=True)])
    marks = (hierarchy.encode(pa.array(labels, pa.list_(pa.string()))) for labels in (truth, guessed))
    return Tally.of(hierarchy, *marks, np.ones(len(truth)) if confidence is None else np.array(confidence), right)


@pytest.mark.parametrize("seed", range(5))
def test_single_label_scores_are_scikit_learns(seed):
    random = np.random.default_rng(seed)
    truth, guessed = random.choice(PATHS[:-1], 50).tolist(), random.choice(PATHS[1:], 50).tolist()
    halves = [
        tally(TREE, [[a] for a in truth[part]], [[b] for b in guessed[part]]) for part in (slice(20), slice(20, 50))
    ]
    whole = halves[0] + halves[1]
    scores = whole.overall(False)
    expected = metrics.precision_recall_fscore_support(truth, guessed, average="weighted", zero_division=0)[:3]
    assert [scores[f"weighted_{name}"] for name in ("precision", "recall", "f1")] == pytest.approx(expected)
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(truth, guessed, average="macro"))
    assert scores["accuracy"] == pytest.approx(metrics.accuracy_score(truth, guessed))
    tops = [path[0] for path in truth], [path[0] for path in guessed]
    assert whole.by_level(TREE, False)[0]["weighted_f1"] == pytest.approx(metrics.f1_score(*tops, average="weighted"))


@pytest.mark.parametrize("seed", range(5))
def test_multi_label_scores_are_scikit_learns_on_closed_sets(seed):
    random, closure = np.random.default_rng(seed), {"a": "a", "b": "b", "c": "ac", "d": "abcd", "e": "be"}
    truth, guessed = (
        [random.choice(list(names), 2, replace=False).tolist() for _ in range(40)] for names in ("abcd", "abcde")
    )
    y, g = (
        [[any(node in closure[label] for label in row) for node in "abcde"] for row in rows]
        for rows in (truth, guessed)
    )
    scores = tally(DAG, truth, guessed).overall(True)
    assert scores["micro_f1"] == pytest.approx(metrics.f1_score(y, g, average="micro"))
    assert scores["macro_recall"] == pytest.approx(metrics.recall_score(y, g, average="macro", labels=range(4)))
    assert scores["macro_f1"] == pytest.approx(metrics.f1_score(y, g, average="macro", labels=range(4)))


def test_one_name_under_two_parents_is_two_nodes_and_all_wrong_scores_zero():
    scores = tally(TREE, [["A>x"]], [["B>x"]]).overall(False)
    assert {scores[name] for name in ("weighted_f1", "macro_f1", "accuracy", "hierarchical_f1")} == {0}


def test_hierarchical_f1_and_calibration_error():
    scores = tally(TREE, [["A>x"], ["C"]], [["A>y"], ["C"]], confidence=[0.3, 0.9]).overall(False)
    assert scores["hierarchical_f1"] == pytest.approx(2 / 3)
    assert scores["calibration_error"] == pytest.approx((0.3 + 0.1) / 2)


@pytest.mark.parametrize(("correction", "expected"), [("child", ["abcd", "be", "abcd"]), ("parent", ["b", "", "abcd"])])
def test_label_correction_follows_every_parent(correction, expected):
    corrected = correct_labels(DAG, DAG.encode(pa.array([list("bcd"), ["e"], list("abcd")])), correction)
    assert ["".join(sorted(DAG.keys[node] for node in np.flatnonzero(row))) for row in corrected.toarray()] == expected


def test_a_nodes_level_is_its_longest_path():
    assert dict(zip(DAG.keys, DAG.levels, strict=True)) == {"a": 1, "b": 1, "c": 2, "d": 3, "e": 2}


def test_too_deep_a_path_is_refused():
    with pytest.raises(TaxolakeError, match="limit of 32 levels"):
        Hierarchy.from_paths([">".join("a" * 33)])
