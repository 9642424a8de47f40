import pyarrow as pa
import pytest

from taxolake.settings.methods import DocumentSettings
from taxolake.text.documents import prepare_documents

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
