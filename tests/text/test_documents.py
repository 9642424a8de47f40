import pyarrow as pa
import pytest

from taxolake.settings.methods import DocumentSettings
from taxolake.text.documents import learn_stems, prepare_documents

TEXTS = ["The RUNNING dogs of １５ owners", "the", None, "", "赤い Écrans", "maximum provision"]


@pytest.mark.parametrize(
    ("settings", "first", "last"),
    [
        ({}, "run dog 15 owner", "maximum provis"),
        ({"stemmer": "lancaster"}, "run dog 15 own", "maxim provid"),
        ({"stemmer": "none", "remove_stop_words": False}, "the running dogs of 15 owners", "maximum provision"),
    ],
)
def test_texts_become_stems_and_every_row_stays(lake, settings, first, last):
    with lake.scratch() as scratch:
        rows = lake.frame(pa.table({"id": range(len(TEXTS)), "text": TEXTS}), scratch)
        prepared = lake.collect(prepare_documents(lake, rows, DocumentSettings(**settings))).sort_by("id")
    texts = prepared["text"].to_pylist()
    assert prepared.column_names == ["id", "text"]
    assert texts[:4] == [first, "" if settings.get("remove_stop_words", True) else "the", None, ""]
    assert texts[4].startswith("赤 い écran")
    assert texts[5] == last


def test_learnt_stems_equal_the_pipelines_and_new_words_are_stemmed_too(lake):
    # NLTK's Porter stemmer makes `speed` of `speeds`; Spark NLP's does not.
    texts = pa.array(["The running speeds", "having boxes"])
    with lake.scratch() as scratch:
        rows = lake.frame(pa.table({"text": texts}), scratch)
        stems = learn_stems(lake, rows, DocumentSettings())
        prepared = lake.collect(prepare_documents(lake, rows, DocumentSettings()))["text"].to_pylist()
    assert stems(texts).to_pylist() == [text.split() for text in prepared]
    assert stems(pa.array(["the runs", None, "the"])).to_pylist() == [["run"], [], []]
