from collections import Counter

import pyarrow as pa
import pytest

from taxolake.classify import folds
from taxolake.classify.families import find_families
from taxolake.hierarchy.hierarchy import Hierarchy

SIZES = {"A>x": 25, "A>y": 5, "B": 4, "C": 1}
ROWS = [(f"word{label[-1]} kind{label[-1]} {n}", label) for label, size in SIZES.items() for n in range(size)]


def write(path, rows):
    path.write_text("".join(f"{text}\t{label}\n" for text, label in rows))
    return path


def draw(lake, rows, partitions=1):
    table = pa.table({"text": [text for text, _ in rows], "labels": [[label] for _, label in rows]})
    with lake.scratch() as scratch:
        frame = find_families(lake, lake.frame(table, scratch), scratch).rows.repartition(partitions)
        drawn = lake.collect(folds.with_folds(lake, frame, Hierarchy.from_paths(SIZES), 5, scratch))
    return sorted((row["text"], row["labels"][0], row["test_fold"]) for row in drawn.to_pylist())


def test_folds_share_out_each_label_and_keep_equal_texts_together(lake):
    drawn = draw(lake, [*ROWS, (ROWS[0][0].upper(), "A>x")], partitions=7)
    distinct = {(text.lower(), label, fold) for text, label, fold in drawn}
    assert (len(drawn), len(distinct)) == (36, 35)
    assert Counter(fold for *_, fold in distinct) == dict.fromkeys(range(5), 7)
    assert Counter(Counter((label, fold) for _, label, fold in distinct).values()) == {5: 5, 1: 10}


@pytest.mark.slow
def test_folds_ignore_partitions_and_rare_label_sets_past_the_cap_keep_their_rows(lake, monkeypatch):
    monkeypatch.setattr(folds, "MAX_LABEL_SETS", 1)
    drawn = draw(lake, ROWS)
    assert drawn == draw(lake, ROWS[::-1], partitions=7)
    assert [row[:2] for row in drawn] == sorted(ROWS)
    assert {fold for *_, fold in drawn} == set(range(5))


@pytest.mark.slow
def test_methods_are_scored_on_the_test_file(lake, cli, tmp_path):
    train, test = write(tmp_path / "train.tsv", ROWS), write(tmp_path / "test.tsv", [ROWS[0], (ROWS[0][0], "B")])
    result = cli(lake, "compare", train, "--test", test, "--method", "linear", "--method", "hr-svm")
    assert [(row["method"], row["accuracy"]) for row in result["methods"]] == [("linear", 0.5), ("hr-svm", 0.5)]
    assert cli(lake, "models") == []


@pytest.mark.slow
def test_cross_validation_never_trains_on_the_tested_rows(lake, cli, tmp_path):
    [row] = cli(lake, "compare", write(tmp_path / "all.tsv", ROWS), "--method", "linear", "--folds", 5)["methods"]
    assert row["accuracy"] == pytest.approx(34 / 35)  # the class of one row can't be right
    assert row["spread"] > 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "nope"], "no method 'nope'"),
        (["--folds", 1], "from 2 to 20"),
        (["--folds", 5, "--test", "other"], "not both"),
        ([], "too few different labelled products"),
    ],
)
def test_bad_requests_are_refused(lake, cli, tmp_path, options, message):
    file = write(tmp_path / "few.tsv", ROWS[:3])
    assert message in cli(lake, "compare", file, "--method", "linear", *options, fails=True)
