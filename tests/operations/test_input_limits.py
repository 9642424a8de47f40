"""The limits that docs/guide.md states."""

import pytest

import taxolake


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
