"""Which columns a job reads, given those that its model was trained on."""

import json
import shlex

import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.tables.catalog import CATEGORIES, DATASETS, ITEMS
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.pipeline.data import open_data, open_training_data
from tests.catalogs import rows_of

SHOP = "title,description,category,dept,model\nmug,holds tea,Old,Home>Mugs,m1\ntent,keeps rain off,Old,Sport, \n"
NAMED = {"text_columns": ["description"], "label_columns": ["dept"], "group_column": "model"}
ITEMS_AS_NAMED = [("holds tea", ["Home>Mugs"], "m1"), ("keeps rain off", ["Sport"], None)]


@pytest.fixture
def write(tmp_path):
    def write(content, name="file.csv"):
        (tmp_path / name).write_text(content)
        return tmp_path / name

    return write


def read(lake, data, **options):
    with open_data(lake, data, **options) as dataset:
        return items_of(dataset)


def items_of(dataset):
    return [(row["text"], row["labels"], row["family"]) for row in rows_of(dataset.lake, ITEMS, dataset=dataset.name)]


def remembered(lake, data, **options):
    with open_data(lake, data, **options) as dataset:
        return json.loads(json.dumps(dataset.remembered_columns))


@pytest.fixture
def model(lake, write):
    return remembered(lake, write(SHOP, "shop.csv"), **NAMED)


def test_files_are_read_by_the_columns_of_the_model_unless_others_are_named(lake, write, model):
    assert read(lake, write(SHOP))[0] == ("mug", ["Old"], None)
    assert read(lake, write(SHOP), model_columns=model) == ITEMS_AS_NAMED
    assert read(lake, write(SHOP), model_columns=model, text_columns=["title"])[0] == ("mug", ["Home>Mugs"], "m1")
    with open_data(lake, write("Name,price\ncup,3\n"), model_columns=model) as dataset:
        assert (items_of(dataset), dataset.counts["text_columns"]) == ([("cup", [], None)], ["Name"])
    with pytest.raises(TaxolakeError, match=r"'description'.*'title', 'name'.*--text-column"):
        read(lake, write("name,title\ncup,Cup\n"), model_columns=model)


def test_a_remembered_name_marks_the_header(lake, write):
    model = remembered(lake, write("Artikel;Gruppe\nmug;Home\n"), text_columns=["Artikel"], label_columns=["Gruppe"])
    assert read(lake, write("Preis;Artikel\n3;cup\n", "new.csv"), model_columns=model) == [("cup", [], None)]


def test_column_numbers_hold_only_for_files_of_the_same_width(lake, write):
    model = remembered(lake, write("7\tmug\tHome\n", "a.tsv"), text_columns=["2"], label_columns=["3"])
    assert read(lake, write("8\tcup\tHome\n", "b.tsv"), model_columns=model) == [("cup", ["Home"], None)]
    assert read(lake, write("cup\n", "b.tsv"), model_columns=model) == [("cup", [], None)]
    with pytest.raises(TaxolakeError, match="--text-column"):
        read(lake, write("8\tcup\n", "b.tsv"), model_columns=model)
    rakuten = remembered(lake, write("mug\tHome\n", "a.tsv"))
    assert read(lake, write(SHOP), model_columns=rakuten)[0][0] == "mug"


def test_a_file_without_a_header_is_predicted_again_and_again(lake, write, model):
    for _ in range(2):
        assert read(lake, write("cup\tHome\n", "b.tsv"), model_columns=model, needs_labels=False)[0][0] == "cup"


def test_a_data_set_that_left_the_text_of_the_model_unread_is_refused_with_the_remedy(lake, write, model, cli):
    taxolake.ingest_catalog(lake, write(SHOP), name="my shop")
    with pytest.raises(TaxolakeError, match=r"'title'.*'description'") as refusal:
        read(lake, "my shop", model_columns=model)
    cli(lake, *shlex.split(str(refusal.value).partition(": taxolake ")[2]))
    assert read(lake, "my shop", model_columns=model)[0] == ("holds tea", ["Old"], None)
    taxolake.ingest_catalog(lake, write(SHOP), name="my shop", text_columns=["title"])
    assert read(lake, "my shop", model_columns=model)[0][0] == "mug"


def test_a_data_set_without_a_row_in_datasets_opens(lake, write, model):
    taxolake.ingest_catalog(lake, write(SHOP), name="old")
    lake.slice(DATASETS, dataset="old").clear()
    assert read(lake, "old", model_columns=model)[0][0] == "mug"
    assert remembered(lake, "old") == {}


@pytest.mark.parametrize("label", ["A>>B", "x" * 4001, "Unknown", ">".join("a" * 33)], ids=lambda label: label[:8])
def test_no_label_stops_a_job_that_needs_none(lake, write, label):
    file, taxonomy = write(f"title,category\nmug,{label}\n"), write("Home\nHome > Mugs\n", "taxonomy.txt")
    assert [text for text, _, _ in read(lake, file, needs_labels=False, taxonomy=taxonomy)] == ["mug"]
    with pytest.raises(TaxolakeError, match="label"):
        read(lake, file, taxonomy=taxonomy)


def test_predicting_the_training_file_leaves_what_the_model_trained_on(lake, write):
    file, taxonomy = write(SHOP), write("Home > Mugs\nHome > Pans\nSport\n", "taxonomy.txt")
    model, categories = remembered(lake, file, **NAMED, taxonomy=taxonomy), rows_of(lake, CATEGORIES)
    assert read(lake, file, model_columns=model, needs_labels=False) == ITEMS_AS_NAMED
    assert read(lake, file, model_columns=model, needs_labels=False, text_columns=["title"])[0][0] == "mug"
    with open_training_data(lake, str(file), model) as dataset:
        assert items_of(dataset) == ITEMS_AS_NAMED
    assert rows_of(lake, CATEGORIES) == categories


def test_a_rejected_row_keeps_its_id(lake, write):
    with pytest.raises(TaxolakeError, match="rejected"):
        read(lake, write("sku,title,category\n007,mug,A>>B\n8,mug, red,A\n,cup,A\n"))
    assert [row["id"] for row in rows_of(lake, REJECTED_ROWS)] == ["007", "8", None]
