"""A warehouse that a release stored must open, whole, in every later one.

Never replace an archive in stored/: add the next, with freeze.py. format-1 and format-2 hold only `linear` models.
"""

import json
import shutil

import pyarrow.parquet as pq
import pytest

import taxolake
from taxolake.lake.model_store import FORMAT_VERSION
from taxolake.lake.tables import ALL_TABLES
from taxolake.lake.tables.catalog import PREDICTIONS
from taxolake.lake.tables.graph import POLYSEMY
from taxolake.polysemy.classifiers import CLASSIFIERS
from tests.lake.freeze import MODELS, STORED, answers, digest
from tests.operations.samples import rows

COMPLETE = ["release-0.2.0", *(f"format-{version}" for version in range(3, FORMAT_VERSION + 1))]
TABLES = {table.name: table for table in ALL_TABLES}
WITHOUT_TORCH = "linear", "hr-svm"


def unpacked(new_lake, archive, folder):
    shutil.unpack_archive(STORED / f"{archive}.tar.xz", folder, filter="data")
    return new_lake(path=folder)


def expected(lake, file):
    with lake.location.folder.open(file) as content:
        return json.load(content)


def assert_same_answers(lake, model):
    tolerance = 5e-3 if "encoder" in model else 1e-5  # embeddings are rounded to bytes, which processors do differently
    for ours, theirs in zip(answers(lake, model), expected(lake, "answers.json")[model], strict=True):
        assert ours == [pytest.approx(candidate, abs=tolerance) for candidate in theirs], model


@pytest.mark.parametrize("archive", ["format-1", "format-2"])
def test_an_early_warehouse_opens_and_its_models_answer_the_same(new_lake, tmp_path, archive):
    lake = unpacked(new_lake, archive, tmp_path)
    for model in expected(lake, "answers.json"):
        assert_same_answers(lake, model)
    for name in (log.parent.name for log in tmp_path.glob("*/_delta_log")):
        stored = lake.slice(TABLES[name])
        assert {field.name for field in stored.log.snapshot().schema().fields} <= set(stored.table.schema.names)
        assert len(stored.scan().to_table()) == sum(pq.read_metadata(file).num_rows for file in stored.scan().files)


@pytest.fixture(scope="module", params=COMPLETE)
def archive(request):
    return request.param


@pytest.fixture(scope="module")
def stored(new_lake, archive, tmp_path_factory):
    return unpacked(new_lake, archive, tmp_path_factory.mktemp(archive))


@pytest.fixture
def copy(new_lake, archive, tmp_path):
    """For tests that write."""
    return unpacked(new_lake, archive, tmp_path)


def assert_same_rows(lake, but=()):
    """Columns and tables that were declared later are left out."""
    for name, (columns, frozen) in expected(lake, "tables.json").items():
        assert name in but or digest(lake, TABLES[name], columns) == frozen, name


def test_every_table_has_the_rows_that_were_stored(stored):
    assert_same_rows(stored)


@pytest.mark.parametrize("kind", ["NumPy", pytest.param("PyTorch", marks=pytest.mark.slow)])
def test_every_classifier_answers_the_same(stored, kind):
    if kind == "PyTorch":
        pytest.importorskip("sentence_transformers", reason="needs the extras `neural` and `encoder`")
    for model in expected(stored, "answers.json"):
        _, method, settings = MODELS[model.partition("@")[0]]
        if (method in WITHOUT_TORCH and "linear.encoder" not in settings) == (kind == "NumPy"):
            assert_same_answers(stored, model)


@pytest.mark.slow
@pytest.mark.parametrize("classifier", CLASSIFIERS)
def test_every_polysemy_model_scores_the_same(copy, classifier):
    def probabilities():
        return {row["term"]: row["probability"] for row in rows(copy, POLYSEMY, graph=classifier)}

    frozen = probabilities()
    copy.slice(POLYSEMY, graph=classifier).clear()
    taxolake.score_polysemy(copy, classifier)
    if classifier == "random":  # it hashes the features' bytes, whose last bits differ between processors
        assert probabilities().keys() == frozen.keys()
    else:
        assert probabilities() == pytest.approx(frozen, abs=1e-3)


@pytest.mark.parametrize(
    ("dataset", "model"), [("today", "linear"), pytest.param("dag today", "dag linear", marks=pytest.mark.slow)]
)
def test_scoring_again_gives_the_published_paths_and_keeps_peoples_decisions(copy, dataset, model):
    def published():
        return {
            row["id"]: (row["path"], row["decided_by"], set(row["labels"] or []))
            for row in rows(copy, PREDICTIONS, dataset=dataset)
        }

    frozen = published()
    result = taxolake.predict(copy, dataset, model=model, top_k=3, precision=0.9)
    assert published() == frozen
    assert (result["rows_scored"], result["rows_corrected"]) == (63, 2)
    assert result["coverage"] > 0.5


@pytest.mark.slow
def test_the_daily_loop_goes_on(copy):
    assert taxolake.rollback(copy, "linear")["rows_repaired"] > 0
    assert {row["version"] for row in rows(copy, PREDICTIONS, dataset="today") if row["decided_by"] == "model"} == {1}
    trained = taxolake.train(copy, "shop", model="linear")
    assert (trained["version"], trained["corrections"]) == (3, 2)


@pytest.mark.slow
def test_sql_has_every_declared_column_and_maintain_changes_no_row(copy):
    for table in ALL_TABLES:
        view = taxolake.sql(copy, f"select * from {table.name}")
        assert (view.columns, view.count()) == (table.schema.names, copy.slice(table).count())
    assert taxolake.maintain(copy, retain_hours=0)["damaged_tables"] == []
    assert_same_rows(copy, but=["runs"])
