import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import taxolake
from taxolake.classify.papers import hr_svm
from taxolake.lake.tables import features
from taxolake.lake.tables.graph import EDGES
from taxolake.text.feature_tables import current_vectors, current_vocabulary

SETTINGS = {"word2vec.dimension": 2000, "word2vec.passes": 1, "stem_vectors.passes": 1}
LINES = ["Red shoes red\tWear>Shoes", "blue shoes\tWear>Shoes", "the red pans\tHome", "blue pans\tHome", "unique\tHome"]


def rows(lake, table, key="id", dataset="shop"):
    return {row[key]: row for row in lake.slice(table, dataset=dataset).scan().to_table().to_pylist()}


@pytest.fixture(scope="module")
def file(tmp_path_factory):
    (path := tmp_path_factory.mktemp("featurize") / "shop.tsv").write_text("\n".join(LINES))
    return path


@pytest.fixture(scope="module")
def lake(new_lake, file):
    lake = new_lake(SETTINGS)
    taxolake.ingest_catalog(lake, file, name="shop")
    counts = taxolake.featurize(lake, "shop", kinds=["bag-of-words", "word2vec", "documents"])
    assert [counts[name] for name in ("bow_features", "word2vec_features", "documents")] == [5, 5, 5]
    return lake


def test_bags_join_the_vocabulary_in_sql(lake, cli):
    query = """select id, word from (select dataset, id, explode(word_ids) word_id from bow_features)
        join vocabulary using (dataset, word_id) where id in ('0', '4') order by word"""
    assert cli(lake, "sql", query) == [{"id": "0", "word": "shoes"}]  # `red` is in every category alike


def test_a_title_vector_is_the_sum_of_its_words(lake):
    words, titles = rows(lake, features.WORD_VECTORS, "word"), rows(lake, features.WORD2VEC_FEATURES)
    wanted = 2 * np.array(words["red"]["vector"]) + words["shoes"]["vector"]
    np.testing.assert_allclose(titles["0"]["vector"], wanted, atol=1e-6)
    assert wanted.any()
    assert titles["4"]["vector"] == [0] * 2000


def test_documents_are_stems_with_vectors(lake):
    assert rows(lake, features.DOCUMENTS)["2"]["stems"] == ["red", "pan"]
    assert set(current_vectors(lake, features.STEM_VECTORS, "shop").words.to_pylist()) == {"red", "blue", "shoe", "pan"}


def test_a_method_reads_the_current_tables(lake, monkeypatch):
    monkeypatch.delattr(hr_svm, "build_vocabulary")
    taxolake.train(lake, "shop", model="m", method="hr-svm")
    assert set(taxolake.load_model(lake, "m").scorer.features.words.to_pylist()) == {"shoes", "pans"}


def test_tables_of_other_settings_or_rows_are_not_current(lake, new_lake, file, cli):
    assert current_vectors(lake, features.WORD_VECTORS, "shop").vectors.shape == (4, 2000)
    assert current_vectors(new_lake(path=lake.settings.warehouse), features.WORD_VECTORS, "shop") is None
    taxolake.ingest_catalog(lake, file, name="other")
    assert cli(lake, "featurize", "other", "--kind", "bag-of-words") == {
        "dataset": "other",
        "text_columns": ["1"],
        "vocabulary": 2,
        "bow_features": 5,
    }
    assert current_vocabulary(lake, "other")
    taxolake.ingest_catalog(lake, file, name="other")
    assert current_vocabulary(lake, "other") is None
    assert len(rows(lake, features.BOW_FEATURES)) == 5


def test_an_unknown_kind_is_refused(lake, cli):
    assert "bag-of-words, word2vec" in cli(lake, "featurize", "shop", "--kind", "glove", fails=True)


@pytest.mark.slow
def test_unlabelled_rows_without_a_common_word_get_empty_features(lake, tmp_path):
    (path := tmp_path / "new.jsonl").write_text('{"title": "mug"}\n{"title": null}\n')
    counts = taxolake.featurize(lake, path, kinds=["bag-of-words", "word2vec", "documents"])
    assert [counts[name] for name in ("vocabulary", "word_vectors", "stem_vectors")] == [0, 0, 0]
    assert [counts[name] for name in ("bow_features", "word2vec_features", "documents")] == [2, 2, 2]
    assert not any(row["word_ids"] for row in rows(lake, features.BOW_FEATURES, dataset=str(path)).values())
    assert not np.any([row["vector"] for row in rows(lake, features.WORD2VEC_FEATURES, dataset=str(path)).values()])


@pytest.mark.slow
def test_both_kinds_and_a_graph_job_run_at_once_in_one_warehouse(new_lake, file, tmp_path):
    lake, pairs = new_lake(), tmp_path / "pairs.tsv"
    pairs.write_text("cat\tanimal\t5\ndog\tanimal\t4\n")
    taxolake.ingest_catalog(lake, file, name="shop")
    taxolake.ingest_isa(lake, pairs, name="g", format="pairs")
    jobs = [["featurize", "shop", "--kind", kind] for kind in ("bag-of-words", "word2vec")] + [["graph", "build", "g"]]
    program = Path(sys.executable).with_name("taxolake")
    running = [subprocess.Popen([program, *job, "--warehouse", lake.settings.warehouse]) for job in jobs]
    assert [process.wait() for process in running] == [0, 0, 0]
    counts = [lake.slice(table).count() for table in (features.BOW_FEATURES, features.WORD2VEC_FEATURES, EDGES)]
    assert counts == [5, 5, 2]
