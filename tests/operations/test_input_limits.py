"""The limits that docs/guide.md states."""

import pyarrow as pa
import pytest

import taxolake
from taxolake.lake.tables.operations import REJECTED_ROWS
from taxolake.sources import taxonomy
from tests.catalogs import rows_of


def ingest(lake, tmp_path, lines):
    (tmp_path / "catalog.tsv").write_text(
        "".join(f"{text}\t{label}\n" for text, label in [("title", "category"), *lines])
    )
    return taxolake.ingest_catalog(lake, tmp_path / "catalog.tsv", name="shop")


def test_input_at_the_limits_is_stored(lake, tmp_path):
    assert ingest(lake, tmp_path, [("x" * 1_000_000, "y" * 4000), ("mug", ">".join("a" * 32))])["rows_stored"] == 2


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ([("x" * 1_000_001, "a")], "text of over 1,000,000 characters"),
        ([("mug", "y" * 4001)], "label of over 4,000 characters"),
        ([("mug", ">".join("a" * 33))], "limit of 32 levels"),
        pytest.param((("mug", f"c{n}") for n in range(500_001)), "over 500,000 categories", marks=pytest.mark.slow),
    ],
    ids=["text", "label", "depth", "categories"],
)
def test_input_past_a_limit_is_refused_by_name(lake, tmp_path, lines, message):
    with pytest.raises(taxolake.TaxolakeError, match=message):
        ingest(lake, tmp_path, lines)


def endless_line(path, start, filling, codec, encoding="utf-8"):
    """Over 3 GB once it is unpacked: compressed streams may follow one another."""
    packed = [pa.BufferOutputStream(), pa.BufferOutputStream()]
    for sink, text in zip(packed, [start, filling * 2**22], strict=True):
        with pa.CompressedOutputStream(sink, codec) as stream:
            stream.write(text.encode(encoding))
    head, piece = (sink.getvalue().to_pybytes() for sink in packed)
    path.write_bytes(head + piece * 750)
    return path


@pytest.mark.parametrize(
    ("name", "codec", "start", "filling", "encoding"),
    [
        ("a.tsv.gz", "gzip", "", "x", "utf-8"),
        ("a.csv.bz2", "bz2", "title,category\n" + "mug,Home\n" * 300, "x", "utf-8"),
        ("a.jsonl.zst", "zstd", '{"title": "mug"}\n', " ", "utf-8"),
        ("returns.tsv.gz", "gzip", "mug\tHome\n" * 300, "\r", "utf-8"),
        ("wide.tsv.gz", "gzip", "", "\u4e0a", "utf-16-le"),  # one of its two bytes is that of a line feed
    ],
    ids=lambda value: value[:14],
)
def test_an_endless_line_is_refused_by_name(lake, tmp_path, name, codec, start, filling, encoding):
    file = endless_line(tmp_path / name, start, filling, codec, encoding)
    with pytest.raises(taxolake.TaxolakeError, match=f"{name} has a line of over 64 MB"):
        taxolake.ingest_catalog(lake, file, name="shop", encoding=encoding)


@pytest.mark.parametrize(("filling", "limit"), [("x", "a line of over 64 MB"), ("\n", f"{taxonomy.MAX_LINES:,} lines")])
def test_an_endless_taxonomy_is_refused_by_name(lake, tmp_path, filling, limit):
    (tmp_path / "catalog.tsv").write_text("mug\tHome\n")
    file = endless_line(tmp_path / "taxonomy.txt.gz", "Home\n", filling, "gzip")
    with pytest.raises(taxolake.TaxolakeError, match=limit):
        taxolake.ingest_catalog(lake, tmp_path / "catalog.tsv", name="shop", taxonomy=file)


@pytest.mark.parametrize("depth", [101, 600, 980, 100_000])
def test_a_deeply_nested_json_row_is_rejected(lake, tmp_path, depth):
    lists, objects = "[" * depth + '"x"' + "]" * depth, '{"a":' * depth + "1" + "}" * depth
    deep = [lists, f'{{"title": {lists}}}', f'{{"title": "cup", "category": {lists}}}', f'{{"title": {objects}}}']
    (tmp_path / "a.jsonl").write_text("\n".join(deep + ['{"title": "mug", "category": [["A", "B"]]}'] * 100))
    assert taxolake.ingest_catalog(lake, tmp_path / "a.jsonl", name="shop")["rows_stored"] == 100
    rejected = rows_of(lake, REJECTED_ROWS)
    assert [row["raw"] for row in rejected] == deep
    assert {row["reason"] for row in rejected[1:]} == {"is nested over 100 levels deep"}


@pytest.mark.parametrize("label", ["[" * 3000 + "]" * 3000, "[" + "-" * 9000 + "1]"], ids=["lists", "signs"])
def test_a_deeply_nested_label_cell_is_rejected(lake, tmp_path, label):
    assert ingest(lake, tmp_path, [("cup", label), *[("mug", "Home")] * 20])["rows_rejected"] == 1
