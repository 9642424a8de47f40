"""The papers' methods under a small memory budget, on awkward rows, and with the papers' own settings."""

from pathlib import Path

import pytest

import taxolake
from taxolake.classify import node_tasks
from taxolake.settings import load_settings
from tests.spies import results_of

CONF = Path(__file__).parents[3] / "conf"
TINY = {"word2vec.dimension": 16, "word2vec.passes": 1, "stem_vectors.passes": 1, "two_step.hidden": 32}


def catalog(folder, lines):
    (path := folder / "catalog.tsv").write_text("".join(f"{text}\t{label}\n" for text, label in lines))
    return path


def shop(rows):
    return [
        (f"tree{n % 2} shelf{n % 4} leaf{n % 8} part{n % 8} {n}", f"T{n % 2}>S{n % 4}>L{n % 8}") for n in range(rows)
    ]


def test_the_presets_are_valid_settings():
    assert load_settings(CONF / "two-step-paper.toml").word2vec.dimension == 2000
    assert load_settings(CONF / "level-based-paper.toml").documents.stemmer == "lancaster"


@pytest.mark.slow
@pytest.mark.parametrize("method", ["two-step-hybrid", "hr-svm"])
def test_rows_past_one_tasks_budget_are_streamed_or_split(new_lake, tmp_path, method, monkeypatch):
    pytest.importorskip("torch", reason="needs the extra `neural`")
    lake = new_lake(TINY | {"spark.task_memory_mb": 1, "forest.trees": 20})
    plans, save, pieces = results_of(monkeypatch, node_tasks, "plan_tasks"), lake.save, []

    def count_pieces(rows, folder):
        save(rows, folder)
        if folder.name == "rows":
            pieces.extend(folder.list(".parquet"))

    monkeypatch.setattr(lake, "save", count_pieces)
    result = taxolake.train(lake, catalog(tmp_path, shop(3000)), model="m", method=method)
    if method == "hr-svm":
        assert max(unit.shards for plan in plans for task in plan for unit in task) > 1
    else:
        assert len(pieces) > 1
    assert result["held_out"]["accuracy"] > 0.98


@pytest.mark.slow
def test_a_network_past_the_budget_is_refused(new_lake, tmp_path):
    pytest.importorskip("torch", reason="needs the extra `neural`")
    lake = new_lake(TINY | {"spark.task_memory_mb": 1, "two_step.hidden": 4000})
    with pytest.raises(taxolake.TaxolakeError, match=r"takes \d+ MB.*task_memory_mb"):
        taxolake.train(lake, catalog(tmp_path, shop(40)), model="m", method="two-step-forest")


@pytest.mark.slow
@pytest.mark.parametrize("method", ["two-step-hybrid", "shl", "hr-svm"])
def test_texts_that_share_no_word_still_train(new_lake, tmp_path, method):
    pytest.importorskip("torch", reason="needs the extra `neural`")
    lake, lines = new_lake(TINY), [("one", "A>b>x"), ("?!", "A>b>y"), ("the", "A>c"), ("four", "D")]
    taxolake.train(lake, catalog(tmp_path, lines), model="m", method=method)
    [row] = taxolake.load_model(lake, "m").predict(["one"]).to_pylist()
    assert row["path"] in dict(lines).values()
    assert row["reason"] == "no known word"


@pytest.mark.slow
@pytest.mark.parametrize(("preset", "method"), [("two-step", "two-step-forest"), ("level-based", "shl")])
def test_the_papers_own_settings_fit_a_small_set(tmp_path, preset, method):
    pytest.importorskip("torch", reason="needs the extra `neural`")
    lake = taxolake.Warehouse(tmp_path / "lake", config=CONF / f"{preset}-paper.toml", progress=False)
    assert taxolake.train(lake, catalog(tmp_path, shop(800)), model="m", method=method)["held_out"]["accuracy"] > 0.9
