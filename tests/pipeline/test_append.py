"""`ingest catalog --append`: what a day's file changes, and what it leaves."""

from datetime import UTC, datetime

import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.tables.catalog import DATASETS, ITEMS
from taxolake.lake.tables.operations import REJECTED_ROWS
from tests.catalogs import rows_of


@pytest.fixture
def lake(new_lake):
    return new_lake({"max_rejected_share": 0.9})


@pytest.fixture
def ingest(lake, tmp_path):
    def run(*contents, append=True, **options):
        files = [tmp_path / f"today-{number}.csv" for number in range(len(contents))]
        for file, content in zip(files, contents, strict=True):
            file.write_text(content)
        return taxolake.ingest_catalog(lake, files, name="d", append=append, **options)

    return run


def items(lake, *columns):
    return [tuple(row[name] for name in columns) for row in rows_of(lake, ITEMS)]


@pytest.mark.parametrize("older_release", [False, True])
def test_appending_onto_positions_is_refused(lake, ingest, older_release):
    ingest("title\nmug\ntent\n", append=False)
    if older_release:
        lake.slice(DATASETS, dataset="d").clear()
    with pytest.raises(TaxolakeError, match="positions"):
        ingest("id,title\n1,boot\n")
    assert items(lake, "text") == [("mug",), ("tent",)]


def test_a_data_set_of_an_older_release_takes_rows_by_its_own_ids(lake, ingest):
    ingest("id,title,category\n1,mug,Home\n")
    lake.slice(DATASETS, dataset="d").clear()
    ingest("id,title\n1,cup\n")
    assert items(lake, "id", "text", "labels") == [("1", "cup", ["Home"])]


def test_a_column_that_the_file_lacks_changes_nothing_and_an_empty_cell_does(lake, ingest):
    header = "code,id,title,description,category,dept,model\n"
    named = {"text_columns": ["description"], "label_columns": ["dept"], "id_column": "code", "group_column": "model"}
    ingest(header + "".join(f"{code},9,x,old {code},X,A|B,m\n" for code in "abc"), **named, label_separator="|")
    ingest("code,description,category\na,new a,Y\nd,new d,Y\n", "code,title,dept\nb,y,C|D\n", header + "c,9,x,,X,,\n")
    assert items(lake, "id", "text", "labels", "family") == [
        ("a", "new a", ["A", "B"], "m"),
        ("b", "old b", ["C", "D"], "m"),
        ("c", "", [], None),
        ("d", "new d", [], None),
    ]
    with pytest.raises(TaxolakeError, match=r"'e' is new.*--text-column"):
        ingest("code,Beschreibung,dept\ne,Tasse,A\n")
    with pytest.raises(TaxolakeError, match="no id column"):
        ingest("id,description\n9,other\n")


def test_some_of_the_text_columns_or_levels_leave_the_others(lake, ingest):
    ingest("id,name,brand,l1,l2\n1,mug,Acme,Home,Mugs\n2,tent,Fjord,Home,Tents\n", text_columns=["name", "brand"])
    ingest("id,name,l1\n1,cup,Home\n2,dome,Sport\n3,ball,Sport\n", "id,brand\n2,Peak\n")
    assert items(lake, "text", "labels") == [
        ("cup\x1fAcme", ["Home>Mugs"]),
        ("dome\x1fPeak", ["Sport"]),
        ("ball\x1f", ["Sport"]),
    ]
    with pytest.raises(TaxolakeError, match="lacks a level above 'l2'"):
        ingest("id,name,l2\n1,cup,Cups\n")


def test_the_rejected_rows_of_every_day_are_kept_once(lake, ingest):
    for day in "monday", "tuesday", "tuesday":
        ingest(f"id,title\n1,mug\n,{day}\n")
    assert sorted(row["raw"] for row in rows_of(lake, REJECTED_ROWS)) == [",monday", ",tuesday"]


def test_an_earlier_day_adds_its_rows_and_replaces_none_of_a_later_one(lake, ingest):
    ingest("id,title\n1,monday\n2,monday\n", as_of="2024-05-13")
    ingest("id,title\n1,tuesday\n", as_of="2024-05-14T02:00+02:00")
    result = ingest("id,title\n1,monday again\n2,monday again\n3,monday again\n", as_of="2024-05-13T00:00Z")
    assert items(lake, "text") == [("tuesday",), ("monday again",), ("monday again",)]
    assert [result[name] for name in ("rows_stored", "rows_merged", "rows_outdated")] == [1, 2, 1]
    ingest("id,title\n1,by hand\n")
    assert items(lake, "text", "as_of")[0] == ("by hand", datetime(2024, 5, 14, tzinfo=UTC))
    with pytest.raises(TaxolakeError, match="--as-of takes a time"):
        ingest("id,title\n1,mug\n", as_of="Monday")


def test_a_day_of_empty_part_files_changes_nothing(lake, ingest):
    ingest("id,title\n1,mug\n")
    result = ingest("", "")
    assert (result["rows"], len(result["files_passed_over"]), items(lake, "text")) == (1, 2, [("mug",)])
