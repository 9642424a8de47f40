"""Catalog files as people save them. Without an id column, none of this needs Spark."""

import gzip
import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import taxolake
from taxolake import TaxolakeError
from taxolake.lake.tables.catalog import CATEGORIES, ITEMS
from taxolake.lake.tables.operations import REJECTED_ROWS
from tests.catalogs import rows_of

CLEAN = [("red mug", ["Home>Mugs"]), ("café chair", ["Home>Chairs"]), ("tent", ["Sport"])]
CSV = "title,category\nred mug,Home>Mugs\ncafé chair,Home>Chairs\ntent,Sport\n"
TSV = CSV.replace(",", "\t").partition("\n")[2]


@pytest.fixture
def read(lake, tmp_path):
    def ingest(name, content, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        taxolake.ingest_catalog(lake, tmp_path / name, name="d", **options)
        return [(row["text"], row["labels"]) for row in rows_of(lake, ITEMS, dataset="d")]

    return ingest


def parquet(**columns):
    pq.write_table(pa.table(columns), sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes()


TITLES, PATHS = [title for title, _ in CLEAN], [labels[0] for _, labels in CLEAN]
FORMS = {
    "clean.csv": CSV,
    "rakuten.tsv": TSV,
    "rakuten.txt": "\n" + TSV.replace("\n", "\r\n\r\n"),
    "header.tsv": CSV.replace(",", "\t"),
    "quoted.tsv": '"title"\t"category"\n' + "".join(f'"{title}"\t"{labels[0]}"\n' for title, labels in CLEAN),
    "quoted-no-header.tsv": "".join(f'"{title}"\t"{labels[0]}"\n' for title, labels in CLEAN),
    "trailing-tabs.tsv": TSV.replace("\n", "\t\n"),
    "no-header.csv": CSV.partition("\n")[2],
    "bom-crlf.csv": "\ufeff" + CSV.replace("\n", "\r\n"),
    "old-mac.csv": CSV.replace("\n", "\r"),
    "semicolons.csv": "sep=;\n" + CSV.replace(",", ";"),
    "pipes.txt": CSV.replace(",", "|"),
    "empty-rows.csv": CSV.replace("\n", "\n,\n\n"),
    "title-above.csv": "Autumn range,\n\nexported today\n" + CSV,
    "trailing-separators.csv": CSV.replace("\n", ",\n"),
    "spaces.csv": CSV.replace(">", " > ").replace(",", ", "),
    "CASE.CSV": CSV.replace("title,category", " Product Name ,CATEGORY"),
    "levels.csv": "name,Level 2,Level 1\nred mug,Mugs,Home\ncafé chair,Chairs,Home\ntent,,Sport\n",
    "packed.tsv.gz": gzip.compress(TSV.encode()),
    "returns.jsonl": "\r".join(json.dumps({"text": title, "labels": labels}) for title, labels in CLEAN),
    "lines.jsonl": "\n\n".join(json.dumps({"Text": title, "labels": labels}) for title, labels in CLEAN),
    "table.parquet": parquet(price=[1, 2, 3], path=PATHS, title=TITLES),
    "table.parquet.gz": gzip.compress(parquet(labels=[[path] for path in PATHS], title=TITLES)),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_rows(read, name):
    assert read(name, FORMS[name]) == CLEAN


def test_columns_by_name_and_by_number(read):
    content = "Artikel;Marke;Abteilung;Regal\nmug;Acme;Home;Mugs\n"
    expected = [("mug\x1fAcme", ["Home>Mugs"])]
    assert read("a.csv", content, text_columns=["artikel", "Marke"], label_columns=["Abteilung", "Regal"]) == expected
    assert read("b.csv", content.partition("\n")[2], text_columns=["1", "2"], label_columns=["3", "4"]) == expected


def test_titles_and_names_come_back_unchanged(read):
    rows = [
        ('12" pan', "TV/Video"),
        ('"Big box', "Cables, Plugs"),
        ("mug", "0100"),
        ('"Up"', "x"),
        ("a\rb", "x"),
        ("name", "x"),
    ]
    assert read("a.tsv", "".join(f"{title}\t{label}\n" for title, label in rows)) == [(t, [label]) for t, label in rows]


def test_a_list_of_titles_keeps_its_commas_and_its_blank_lines(read):
    titles = ["mug, red", "", "tent, 2 people", "Name, text and more"]
    assert read("titles.txt", "\n".join(titles) + "\n\n") == [(title, []) for title in titles]


def test_lists_of_labels(read):
    expected = [("mug", ["A>x", "B"])]
    assert read("a.csv", "title,labels\nmug,\"['A > x', 'B', 'B']\"\n") == expected
    assert read("b.csv", "title,labels\nmug,A>x | B\n", label_separator="|") == expected
    late = read("c.jsonl", '{"title": "cup"}\n' * 1500 + '{"title": "mug", "labels": ["A>x", "B"]}')
    assert late[-1:] == expected


def test_other_encodings_must_be_named(read):
    for encoding in "cp1252", "utf-16":
        with pytest.raises(TaxolakeError, match=r"a\.csv.*--encoding"):
            read("a.csv", CSV.encode(encoding))
        assert read("a.csv", CSV.encode(encoding), encoding=encoding) == CLEAN


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", "Artikel,Warengruppe\nmug,Home>Mugs\n", "--text-column"),
        ("a.tsv", "product\tproduct type\nmug\tHome>Mugs\n", "--text-column"),
        ("a.tsv", "Home>Mugs\tmug\nHome>Pans\tpan\n", "--text-column"),
        ("a.csv", "sku,price,category\n1,2,A\n", "no column called title"),
        ("a.csv", 'title,category\n"Big box,A\n12" pan,B\n', "line 2: broken quoting"),
        ("a.csv", "", "no rows"),
        ("a.json", '[{"title": "mug"}]', "JSON Lines"),
        ("a.xlsx", "PK", "save it as CSV"),
        ("a.parquet", "mug", "as Parquet"),
        ("a.tsv.gz", gzip.compress(TSV.encode() * 999)[:-20], r"a\.tsv\.gz"),
    ],
)
def test_a_bad_file_is_named_and_leaves_the_data_set_as_it_was(read, lake, name, content, message):
    read("clean.csv", CSV)
    with pytest.raises(TaxolakeError, match=message):
        read(name, content)
    assert lake.slice(ITEMS, dataset="d").count() == 3


def test_bad_rows_are_kept_with_their_reasons_and_too_many_fail_the_job(read, lake):
    bad = "lonely\nmug\tA\textra\ncup\tA>>B\n" + "x" * 1_000_001 + "\tA\n"
    assert len(read("a.tsv", TSV * 40 + bad)) == 120
    rejected = [(row["line"], row["reason"], row["raw"][:12]) for row in rows_of(lake, REJECTED_ROWS)]
    assert rejected == [
        (121, "has 1 fields instead of 2", "lonely"),
        (122, "has 3 fields instead of 2", "mug\tA\textra"),
        (123, "has a label with an empty level", "cup\tA>>B"),
        (124, "has a text of over 1,000,000 characters", "x" * 12),
    ]
    with pytest.raises(TaxolakeError, match=r"4 of 7 rows were rejected.*line 4"):
        read("a.tsv", TSV + bad)
    assert read("a.tsv", TSV) == CLEAN
    assert rows_of(lake, REJECTED_ROWS) == []


SHOPIFY = "gid://shopify/TaxonomyCategory/"
TAXONOMIES = {
    "edges": ("parent\tchild\tname\n\t1\tHome\n1\t007\tMugs\n1\t7\tPans\n", "007", "1"),
    "edges, labelled by names": ("child;parent;name\n1;;Home\n007;1;Mugs\n7;1;Pans\n", "Home>Mugs", "Home"),
    "edges, labelled by paths of ids": (",1,Home\n1,007,Mugs\n1,7,Pans\n", "1>007", "1"),
    "edges, saved by pandas": ("parent,child,name\n,1,Home\n1.0,12,Mugs\n1.0,7,Pans\n", "12", "1"),
    "lshtc": ("1 Mugs\n1 7\n", "Mugs", "1"),
    "google": ("# Version\nHome\nHome > Mugs\nHome > Pans\n", "Home>Mugs", "Home"),
    "google with ids": ("# Version\n1 - Home\n2 - Home > Mugs\n3 - Home > Pans\n", "2", "1"),
    "google with ids, labelled by paths": ("1 - Home\n2 - Home > Mugs\n3 - Home > Pans\n", "Home>Mugs", "Home"),
    "shopify": (f"{SHOPIFY}h   : Home\n{SHOPIFY}h-1 : Home > Mugs\n{SHOPIFY}h-2 : Home > Pans\n", "h-1", "h"),
}


@pytest.mark.parametrize("form", TAXONOMIES)
def test_taxonomy_forms(read, lake, tmp_path, form):
    content, label, parent = TAXONOMIES[form]
    (tmp_path / "taxonomy.txt").write_text(content)
    read("a.tsv", f"mug\t{label}\n", taxonomy=tmp_path / "taxonomy.txt")
    categories = {row["category"]: row for row in rows_of(lake, CATEGORIES)}
    assert len(categories) == 3
    assert [categories[label][name] for name in ("name", "parents", "level", "rows")] == ["Mugs", [parent], 2, 1]


@pytest.mark.parametrize(
    ("content", "message"), [("a\tb\nb\tc\nc\ta\n", "cycle: . > . > . > ."), ("a\tb\n", "lacks.*'c'")]
)
def test_a_faulty_taxonomy_names_the_nodes(read, tmp_path, content, message):
    (tmp_path / "taxonomy.tsv").write_text(content)
    with pytest.raises(TaxolakeError, match=message):
        read("a.tsv", "mug\tc\n", taxonomy=tmp_path / "taxonomy.tsv")


@pytest.mark.parametrize("name", ["google.txt", "google-with-ids.txt", "shopify.txt"])
def test_the_published_taxonomies(read, lake, shared_data, name):
    taxonomy = shared_data / "taxonomies" / name
    read("a.tsv", "hamster\tAnimals & Pet Supplies > Live Animals\n", taxonomy=taxonomy)
    lines = [line for line in taxonomy.read_text().splitlines() if line and not line.startswith("#")]
    assert lake.slice(CATEGORIES).count() == len(lines)


@pytest.mark.parametrize("content", ["", json.dumps({"title": "mug"}, indent=2)])
def test_json_without_an_object_on_any_line_says_so(read, content):
    with pytest.raises(TaxolakeError, match=r"No line of .* is a JSON object"):
        read("c.jsonl", content)
