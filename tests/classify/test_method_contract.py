"""What every method must do, on small synthetic sets whose words give their labels away."""

import importlib.util
import json
import random

import numpy as np
import pyarrow as pa
import pytest

import taxolake
from taxolake.classify.method import METHODS
from taxolake.lake.tables.catalog import ITEMS

SMALL = {
    "word2vec.dimension": 24,
    "word2vec.passes": 3,
    "stem_vectors.dimension": 16,
    "stem_vectors.passes": 3,
    "two_step.hidden": 32,
    "two_step.hard_tree_slots": 5,
    "two_step.resnet_width": 4,
    "two_step.learning_rate": 0.01,
    "level.filters": 16,
    "level.learning_rate": 0.02,
    "forest.trees": 20,
    "held_out.share": 0.15,
}
# An inner label, a shallow leaf, a chain, one name in two trees, and a tree that is hard by the settings above.
PATHS = ["A", "A>B", "A>C>x", "A>C>y", "Lone", "Men>Shoes", "Men>Hats", "Women>Shoes>High heels"]
RARE = ["A>Rare"]
DAG = {"art": [], "life": [], "maths": [], "music": ["art"], "genes": ["life"], "models": ["life", "maths"]}
WITHOUT_TORCH = "linear", "hr-svm"
# One of each family runs every case by default; the others differ only in a head or a depth.
FAMILIES = "hr-svm", "two-step-hybrid", "spl"
NO_TORCH = importlib.util.find_spec("torch") is None


def every_method(quick):
    return [
        pytest.param(
            method,
            marks=[pytest.mark.skipif(NO_TORCH and method not in WITHOUT_TORCH, reason="needs the extra `neural`")]
            + [pytest.mark.slow] * (method not in quick),
        )
        for method in METHODS
    ]


def rows_of(label_sets, seed):
    draw = random.Random(seed)
    for labels in label_sets:
        stems = ["".join(filter(str.isalpha, label)).lower() for label in labels]
        words = [f"{stem}{draw.randrange(3)}" for stem in stems for _ in range(3)] + [f"noise{draw.randrange(30)}"]
        yield {"text": " ".join(draw.sample(words, len(words))), "labels": labels}


def ingest(lake, folder, name, rows, **options):
    (path := folder / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    taxolake.ingest_catalog(lake, path, name=name, **options)


def trained(lake, dataset, method):
    """The model as it comes back from the store."""
    taxolake.train(lake, dataset, model=f"{dataset} {method}", method=method)
    return taxolake.load_model(lake, f"{dataset} {method}")


@pytest.fixture(scope="module")
def lake(new_lake, tmp_path_factory):
    lake, folder, draw = new_lake(SMALL), tmp_path_factory.mktemp("contract"), random.Random(0)
    ingest(lake, folder, "paths", rows_of([[path] for path in PATHS * 40 + RARE], 0))
    ingest(lake, folder, "one", rows_of([["A>B"]] * 4, 0))
    edges = [
        f"{parent}\t{child}\n" for child, parents in (DAG | {"unused": ["art"]}).items() for parent in parents or [""]
    ]
    (folder / "dag.tsv").write_text("parent\tchild\n" + "".join(edges))
    label_sets = [draw.sample(["art", "music", "genes", "models"], draw.choice([1, 2])) for _ in range(500)]
    ingest(lake, folder, "dag", rows_of(label_sets, 0), taxonomy=folder / "dag.tsv")
    return lake


@pytest.fixture(scope="module", params=every_method(quick=("linear", *FAMILIES)))
def method(request):
    return request.param


@pytest.fixture(scope="module")
def model(lake, method):
    return trained(lake, "paths", method)


@pytest.fixture(scope="module")
def new_rows():
    return list(rows_of([[path] for path in PATHS * 10], 1))


def test_it_fits_a_small_set_with_inner_labels_and_ragged_paths(model, new_rows):
    guessed = model.predict([row["text"] for row in new_rows])["path"].to_pylist()
    right = [path for path, row in zip(guessed, new_rows, strict=True) if [path] == row["labels"]]
    assert len(right) >= 0.9 * len(new_rows)
    assert set(right) == set(PATHS)


def test_candidates_are_distinct_outcomes_with_probabilities(model, new_rows):
    for candidates in model.predict([row["text"] for row in new_rows], top_k=20)["candidates"].to_pylist():
        paths, confidences = zip(*(candidate.values() for candidate in candidates), strict=True)
        assert sorted(paths) == sorted([*PATHS, *RARE])
        assert list(confidences) == sorted(confidences, reverse=True)
        assert 0 < sum(confidences) <= 1 + 1e-6


def test_a_result_does_not_depend_on_its_batch(model, new_rows):
    texts = [new_rows[0]["text"], "", "unheard of", "word " * 2000, new_rows[3]["text"]]
    together = model.scorer.score(pa.array(texts))
    for row, text in enumerate(texts):
        alone, entries = model.scorer.score(pa.array([text])), together.rows == row
        assert dict(zip(alone.nodes, alone.evidence[:, 0], strict=True)) == pytest.approx(
            dict(zip(together.nodes[entries], together.evidence[entries, 0], strict=True)), abs=1e-3
        )
        assert alone.known[0] == together.known[row]


def test_blank_and_unknown_texts_get_a_reason(model):
    assert model.predict([None, " ", "zzzz qqqq"])["reason"].to_pylist() == ["no text", "no text", "no known word"]


def test_storing_changes_nothing(model, new_rows):
    contents, texts = model.contents(), [row["text"] for row in new_rows]
    assert all(array.dtype.kind in "biuf" for array in contents.arrays.values())
    assert type(model).restore(contents).predict(texts, top_k=3) == model.predict(texts, top_k=3)


def test_executors_agree_with_the_driver(lake, model, method):
    items = lake.slice(ITEMS, dataset="paths").scan().to_table()
    guessed = model.predict(items["text"])["path"].to_pylist()
    accuracy = np.mean([[path] == labels for path, labels in zip(guessed, items["labels"].to_pylist(), strict=True)])
    assert taxolake.evaluate(lake, "paths", model=f"paths {method}")["accuracy"] == pytest.approx(accuracy)


@pytest.mark.parametrize("name", every_method(quick=FAMILIES))
def test_it_fits_label_sets_on_a_dag(lake, name):
    wanted = {
        ("art",): {"art"},
        ("models",): {"models", "life", "maths"},
        ("music", "genes"): {"music", "art", "genes", "life"},
    }
    rows = list(rows_of(list(wanted) * 10, 1))
    guessed = trained(lake, "dag", name).predict([row["text"] for row in rows])["labels"].to_pylist()
    assert np.mean([set(labels) == wanted[row["labels"]] for labels, row in zip(guessed, rows, strict=True)]) >= 0.8


@pytest.mark.parametrize("name", every_method(quick=["two-step-forest"]))
def test_one_class_is_always_the_answer(lake, name):
    assert trained(lake, "one", name).predict(["ab0", "anything"])["path"].to_pylist() == ["A>B"] * 2
